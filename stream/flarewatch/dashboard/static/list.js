// A live list of one view, with search, filters, paging and export.

import {here, setFilters} from "./address.js";
import {get, isAnalyst, queryText} from "./api.js";
import {fill, h, region} from "./dom.js";
import {number, words} from "./format.js";
import {panel} from "./panels.js";
import {table} from "./widgets.js";

const TYPING_MS = 200;
const ROWS = 50;
const MAX_STEPS = 20;
/** The most values that the server lists for a filter. */
const MAX_VALUES = 200;

/** A drop-down filter. `options` maps values to words; without it, the server lists the values. */
export const choice = (name, label, options) => ({name, label, options});

export function list({
  view,
  columns,
  hint,
  choices = [],
  hasDates = true,
  defaults = {},
  ifEmpty,
  load = get,
}) {
  let chosen = {...defaults, ...here().parameters};
  const earlier = [];
  const [rows, limit, foot, exported] = [
    h("div"),
    h("div"),
    h(".foot.row"),
    h("a.button.push", {download: ""}, "Export CSV"),
  ];

  // "any" in the address overrides a default.
  const asked = () =>
    Object.fromEntries(
      Object.entries(chosen).filter(([name, v]) => !(name in defaults && v === "any")),
    );
  const isNarrowed = () =>
    Object.entries(asked()).some(([name, value]) => value && value !== defaults[name]);

  function choose(changes, isStep) {
    if (!isStep) earlier.length = 0;
    chosen = {...chosen, cursor: undefined, ...changes};
    setFilters(chosen, isStep);
    source.update();
  }

  const showRows = region(rows, ({items, next, narrowed}) => {
    const none = next
      ? "No match so far. Next searches further."
      : narrowed
        ? "Nothing matches."
        : ifEmpty;
    return table(columns, items, {ifEmpty: none});
  });
  const showLimit = region(limit, (kept) => [
    kept && h("p.foot", `Only the latest ${number(kept, 0)} are kept here. The rest are in Kafka.`),
  ]);
  const showFoot = region(foot, ({count, total, next, cursor}) => [
    total == null
      ? `${number(count, 0)} on this page`
      : `${number(count, 0)} of ${number(total, 0)}`,
    h(
      "button.push",
      {disabled: !cursor, onclick: () => choose({cursor: earlier.pop()}, true)},
      "Previous",
    ),
    h(
      "button",
      {disabled: !next, onclick: () => earlier.push(cursor) && choose({cursor: next}, true)},
      "Next",
    ),
  ]);
  const source = panel({
    views: [view, "reviews"],
    load: () => gather((more) => load(view, {...asked(), ...more})),
    show({items, next, total, kept}) {
      showLimit(kept);
      showRows({items, next, narrowed: isNarrowed()});
      showFoot({count: items.length, total, next, cursor: chosen.cursor});
      foot.hidden = !(items.length || next || chosen.cursor);
      exported.href = `api/${view}.csv${queryText({...asked(), cursor: undefined})}`;
    },
  });

  const menus = choices
    .filter(Boolean)
    .map((each) => menu(view, each, chosen[each.name], each.name in defaults, choose));
  const controls = [
    hint && searchBox(hint, chosen.q, choose),
    menus,
    hasDates && dates(chosen, choose),
    exported,
  ];
  return h(
    "section.card",
    h(".filters.row", {role: "search"}, controls),
    source.problem,
    rows,
    foot,
    limit,
  );
}

// The server seeks rare matches a step at a time, so a short page is filled from the next steps.
async function gather(load) {
  let page = await load({});
  for (let step = 1; step < MAX_STEPS && page.next && page.items.length < ROWS; step++) {
    const more = await load({cursor: page.next, limit: ROWS - page.items.length});
    page = {...more, items: [...page.items, ...more.items]};
  }
  return page;
}

function searchBox(hint, value, choose) {
  let timer;
  function oninput({target}) {
    clearTimeout(timer);
    timer = setTimeout(() => target.isConnected && choose({q: target.value}), TYPING_MS);
  }
  return h("input", {
    type: "search",
    placeholder: hint,
    "aria-label": `Search: ${hint}`,
    value,
    oninput,
  });
}

function menu(view, {name, label, options}, value, hasDefault, choose) {
  const select = h("select", {"aria-label": label, onchange: () => choose({[name]: select.value})});
  const offer = (known) => {
    const all = {...(value && value !== "any" && {[value]: value}), ...known};
    const isFull = Object.keys(known ?? {}).length >= MAX_VALUES;
    const option = ([each, text]) => h("option", {value: each, selected: each === value}, text);
    fill(
      select,
      h("option", {value: hasDefault ? "any" : ""}, label),
      Object.entries(all).map(option),
      isFull && h("option", {disabled: true}, `Only the first ${MAX_VALUES}: search for others`),
    );
  };
  offer(options);
  if (!options) {
    const spelt = (each) => [each, name === "code" ? words(each) : each.toUpperCase()];
    // If this fails, so does the list itself, which says why.
    get(`values/${view}/${name}`).then(
      (values) => offer(Object.fromEntries(values.map(spelt))),
      () => {},
    );
  }
  return select;
}

// The API's `until` leaves its own day out; a person means it to be included.
function dates(chosen, choose) {
  const shifted = (text, steps) => {
    const date = new Date(text);
    if (Number.isNaN(date.getTime())) return "";
    if (isAnalyst()) date.setUTCMonth(date.getUTCMonth() + steps);
    else date.setUTCDate(date.getUTCDate() + steps);
    return date.toISOString().slice(0, isAnalyst() ? 7 : 10);
  };
  const box = (label, name, steps) =>
    h(
      "label",
      label,
      h("input", {
        type: isAnalyst() ? "month" : "date",
        value: shifted(chosen[name], -steps),
        onchange: ({target}) => choose({[name]: shifted(target.value, steps)}),
      }),
    );
  return h(".dates.row", box("From", "since", 0), box("to", "until", 1));
}
