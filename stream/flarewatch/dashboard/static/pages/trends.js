import {to} from "../address.js";
import {get, isAnalyst, queryText} from "../api.js";
import {h} from "../dom.js";
import {number, words} from "../format.js";
import {live} from "../panels.js";
import {plot} from "../plot.js";
import {bar, card, empty, table, title} from "../widgets.js";

const MAX_ROWS = 25;
const FEW_FLIGHTS = 20;
const LEVELS = [
  [3, "▲ Level 3", "danger", "#d23a43", ""],
  [2, "◆ Level 2", "caution", "#dd9417", "/"],
  [1, "● Level 1", "mild", "--edge", "."],
];
const NO_FLIGHTS = "No assessed flights yet.";

export function trendsPage({parameters}) {
  const {code, ...within} = parameters;
  const chip = (text, rest) =>
    h("a.button", {href: to("trends", rest), title: "Remove this filter"}, `${text} ✕`);
  const chips = [
    code && chip(words(code), within),
    Object.values(within).map((name) => chip(name, {code})),
  ];
  const exported = h(
    "a.button",
    {href: `api/trends.csv${queryText(parameters)}`, download: ""},
    "Export CSV",
  );
  const scope = isAnalyst()
    ? " The month in progress is left out."
    : " Choose any row to narrow the rest.";
  return [
    h(
      ".row.apart",
      title(
        "Trends",
        `Flights with an event, per 1,000 assessed. A flight counts once, at its worst level.${scope}`,
      ),
      h(".row", chips, exported),
    ),
    live(
      ["flight_facts"],
      () => get("trends", parameters),
      (trends) => cards(trends, code, within),
      3000,
    ),
  ];
}

function cards(trends, code, within) {
  if (!trends.month.length && !trends.type.length) return h(".card", empty(NO_FLIGHTS));
  const group = (name) => {
    const mayNarrow = !isAnalyst() || name === "month";
    const link = (label) =>
      mayNarrow ? h("a", {href: to("trends", {code, [name]: label})}, label) : label;
    return (
      trends[name].length > 0 &&
      card(
        `By ${name}`,
        rates(words(name), name === "month" ? trends.month.toReversed() : trends[name], link),
      )
    );
  };
  const eventLink = (label) =>
    h(
      label === code ? "a.name" : "a",
      {href: to("trends", {...within, code: label})},
      words(label),
    );
  return [
    trends.month.length > 1 &&
      card(
        `${code ? words(code) : "Any event"}, month by month`,
        plot(monthly(trends.month), "The rates in the table by month, as bars"),
      ),
    h(
      ".halves",
      h(".stack", card("By event", rates("Event", trends.event, eventLink)), group("month")),
      h(".stack", group("type"), group("airport")),
    ),
  ];
}

const perThousand = (row, level) =>
  row.assessed ? (1000 * row[`level_${level}`]) / row.assessed : null;

// A rate from a handful of flights should not head a table, or set its scale.
const hasFewFlights = (row) => row.assessed < FEW_FLIGHTS;

function rates(heading, all, link) {
  const reliable = all.filter((row) => !hasFewFlights(row));
  const rows = heading === "Month" ? all : [...reliable, ...all.filter(hasFewFlights)];
  const highest = Math.max(...(reliable.length ? reliable : all).map((row) => row.per_thousand ?? 0), 1);
  const columns = [
    [heading, (row) => link(row.label)],
    [
      "Per 1,000",
      (row) =>
        hasFewFlights(row)
          ? h("i.quiet", {title: `Under ${FEW_FLIGHTS} flights`}, number(row.per_thousand, 0))
          : h("b", number(row.per_thousand, 1)),
      "n",
    ],
    ["", (row) => bar(LEVELS.map(([n, , tone]) => [perThousand(row, n) / highest, tone])), "minor"],
    ...LEVELS.map(([n, name]) => [
      `${name[0]} ${n}`,
      (row) => number(row[`level_${n}`], 0),
      "n.minor",
    ]),
    ["Assessed", (row) => number(row.assessed, 0), "n.quiet"],
  ];
  const more =
    rows.length > MAX_ROWS &&
    h("p.foot", `The first ${MAX_ROWS} of ${rows.length}. The export has them all.`);
  return [
    table(columns, rows.slice(0, MAX_ROWS), {
      isCompact: true,
      ifEmpty: "No flight has had an event.",
    }),
    more,
  ];
}

function monthly(months) {
  const data = LEVELS.map(([level, name, , color, shape]) => ({
    type: "bar",
    name,
    x: months.map((month) => month.label),
    y: months.map((month) => perThousand(month, level)),
    marker: {color, pattern: {shape, fillmode: "overlay", fgopacity: 0.25}},
    hovertemplate: `${name}: %{y:.1f}<extra></extra>`,
  }));
  const axes = {
    xaxis: {type: "category", automargin: true},
    yaxis: {title: {text: "Per 1,000"}, rangemode: "tozero"},
  };
  const legend = {orientation: "h", x: 0, y: 1.02, yanchor: "bottom"};
  return {
    data,
    layout: {
      height: 280,
      barmode: "stack",
      bargap: 0.45,
      legend,
      margin: {l: 65, r: 20, t: 40, b: 35},
      ...axes,
    },
  };
}
