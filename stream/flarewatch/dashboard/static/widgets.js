// The pieces that pages are made of.

import {h} from "./dom.js";
import {NONE} from "./format.js";

export const title = (text, subtitle) => h(".title", h("h1", text), subtitle && h("p", subtitle));
export const empty = (...text) => h("p.empty", text);
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const twoLines = (first, below) => [first ?? NONE, below && h("small", below)];

export function card(heading, body, aside) {
  return h(
    "section.card",
    {"aria-label": heading},
    h(".head.row.apart", h("h2", heading), aside),
    body,
  );
}

export function tile(label, value, {detail, tone = "", href} = {}) {
  const kind = /^[a-z▲◆]/i.test(value) ? "wordy" : "";
  return h(
    `${href ? "a" : "div"}.tile.${tone}.${kind}`,
    {href},
    h("span", label),
    h("b", value),
    detail && h("small", detail),
  );
}

/** Pairs of a name and a value. Those with no value are left out. */
export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value && value !== NONE);
  return h(
    "dl.facts",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function tabs(links, current) {
  const link = ([href, text]) => h("a", {href, "aria-current": href === current && "page"}, text);
  return h("nav.tabs", Object.entries(links).map(link));
}

export const cssPercent = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;

/** Parts are [share, tone]. `mark` is where a limit lies, as a share. */
export function bar(parts, mark, label) {
  return h(
    ".bar",
    label ? {role: "img", "aria-label": label, title: label} : {"aria-hidden": "true"},
    parts.map(([share, tone = ""]) => h(`i.${tone}`, {style: {width: cssPercent(share)}})),
    mark != null && h("u", {style: {left: cssPercent(mark)}}),
  );
}

function datum(content, heading, kind) {
  return h(`td.${kind}.${content === NONE ? "blank" : ""}`, {"data-label": heading}, [content]);
}

/**
 * A column is [heading, cell, classes]. `n` aligns numbers, `wide` takes the spare room, and
 * `minor` is left out on a phone, where each row becomes a card unless `isCompact`.
 */
export function table(columns, rows, {isCompact = false, ifEmpty = "Nothing yet."} = {}) {
  if (!rows.length) return empty(ifEmpty);
  const used = columns.filter(Boolean);
  const head = used.map(([heading, , kind = ""]) => h(`th.${kind}`, {scope: "col"}, heading));
  const line = (row) =>
    h(
      "tr",
      {"data-row": row.id ?? row.tail ?? row.label ?? row.name ?? row.period, tabindex: -1},
      used.map(([heading, cell, kind = ""]) => datum(cell(row), heading, kind)),
    );
  return h(
    ".scroll",
    h(isCompact ? "table" : "table.cards", h("thead", h("tr", head)), h("tbody", rows.map(line))),
  );
}
