import {to} from "../address.js";
import {get} from "../api.js";
import {aircraft, level, pageOf, alertText} from "../cells.js";
import {liveTime} from "../clock.js";
import {h, region} from "../dom.js";
import {joined, minute, number} from "../format.js";
import {live, panel} from "../panels.js";
import {acknowledgeButton, nextSteps, status} from "../reviews.js";
import {card, empty, table, tile, twoLines} from "../widgets.js";
import {BRIEF_COLUMNS} from "./fleet.js";

const FLEET_ROWS = 12;
const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);

// With no live data, an empty list is no good news, and must not read like it.
const none = (what) => [
  h("span.if-live", `No open ${what}.`),
  h("span.if-stale.danger", `▲ Unknown: new ${what} may be missing.`),
];

const ALERT_COLUMNS = [
  ["Level", (alert) => level(alert.level)],
  ["Aircraft", (alert) => (alert.tail ? aircraft(alert) : alert.airport), "whole"],
  [
    "Alert",
    (alert) => h("a.opens.brief", {href: pageOf(alert), title: alertText(alert)}, alertText(alert)),
    "wide.widest",
  ],
  ["When", (alert) => twoLines(liveTime("ago", alert.t), alert.tail && alert.airport)],
  ["", acknowledgeButton, "n.actions"],
];

export function nowPage() {
  const [tiles, alerts, inspections, notices] = [h(".tiles"), h("div"), h("div"), h(".stack")];
  const parts = [
    [
      region(tiles, counts),
      (now) => [now.open, now.open_inspections, now.phases, now.silent_in_flight],
    ],
    [region(alerts, openAlerts), (now) => [now.alerts, sum(now.open)]],
    [region(inspections, openInspections), (now) => [now.inspections, now.open_inspections]],
    [region(notices, runwayNotices), (now) => now.notices],
  ];
  const {problem} = panel({
    views: ["alerts", "reviews", "fleet", "runway_notices"],
    load: () => get("now"),
    show: (now) => parts.forEach(([show, pick]) => show(pick(now))),
  });
  const fleet = live(["fleet"], () => get("fleet", {limit: FLEET_ROWS}), fleetTable);
  return [
    problem,
    tiles,
    h(
      ".split",
      card("Open alerts", alerts, h("a", {href: to("alerts")}, "All alerts")),
      h(
        ".stack.loose",
        h(".stack.first-if-narrow", card("Open inspections", inspections), notices),
        card("Fleet", fleet, h("a", {href: to("fleet")}, "Whole fleet")),
      ),
    ),
  ];
}

function counts([open, open_inspections, phases, silent]) {
  const ofLevel = (mark, n, tone) =>
    tile(`${mark} Level ${n}`, number(open[n], 0), {
      detail: "open alerts",
      tone: open[n] ? tone : "",
      href: to("alerts", {state: "open", level: n}),
    });
  const airborne = sum(phases) - phases.ground - phases.unknown;
  return [
    ofLevel("▲", 3, "danger"),
    ofLevel("◆", 2, "caution"),
    ofLevel("●", 1, ""),
    tile("Inspections", number(open_inspections, 0), {
      detail: "not yet closed",
      tone: open_inspections ? "danger" : "",
      href: to("alerts", {state: "inspection"}),
    }),
    tile("In flight", number(airborne, 0), {
      detail: [
        `${number(phases.approach + phases.landing, 0)} arriving`,
        silent > 0 && h("span.caution", ` · ◆ ${number(silent, 0)} silent`),
      ],
      href: to("fleet"),
    }),
    tile("On the ground", number(phases.ground, 0), {
      detail: `of ${number(sum(phases), 0)} aircraft`,
      href: to("fleet", {phase: "ground"}),
    }),
  ];
}

function rest(shown, total, address) {
  return (
    total > shown &&
    h("p.foot", `${shown} of ${number(total, 0)} are shown. `, h("a", {href: address}, "See all"))
  );
}

function openAlerts([alerts, total]) {
  return [
    table(ALERT_COLUMNS, alerts, {ifEmpty: none("alerts")}),
    rest(alerts.length, total, to("alerts", {state: "open"})),
  ];
}

function openInspections([inspections, total]) {
  if (!inspections.length) return empty(none("inspections"));
  return [
    inspections.map(inspectionEntry),
    rest(inspections.length, total, to("alerts", {state: "inspection"})),
  ];
}

function inspectionEntry(alert) {
  const {departure} = alert;
  const plan =
    departure && joined(`Departs ${minute(departure.t)}`, departure.flight, departure.destination);
  const deadline = departure
    ? [h(".countdown", liveTime("left", departure.t)), h("small", plan)]
    : h("small", "No departure is scheduled");
  return h(
    ".entry",
    {"data-row": alert.id, tabindex: -1},
    h(".row.apart", h("div", aircraft(alert)), h(".right", deadline)),
    h("a.opens.inked", {href: pageOf(alert)}, alertText(alert)),
    h(".row", nextSteps(alert), h("small", status(alert))),
  );
}

function runwayNotices(notices) {
  const entry = (notice) =>
    h(
      ".entry",
      h(
        "p",
        h("span.caution", "◆ "),
        notice.message,
        h("small", `Until ${minute(notice.until_t)} UTC`),
      ),
    );
  return notices.length > 0 && card("Runway notices", notices.map(entry));
}

function fleetTable({items, total}) {
  return h(
    "div",
    table(BRIEF_COLUMNS, items, {isCompact: true, ifEmpty: "No aircraft has been heard from."}),
    rest(items.length, total, to("fleet")),
  );
}
