import {toRecord} from "../address.js";
import {get, isAnalyst} from "../api.js";
import {AIRPORT, WHEN, aircraft, dateOf, level, nameOf, pageOf, alertText} from "../cells.js";
import {liveTime} from "../clock.js";
import {h} from "../dom.js";
import {amount, joined, percent, route, words} from "../format.js";
import {choice, list} from "../list.js";
import {live} from "../panels.js";
import {acknowledgeButton, history, nextSteps, status, verdictButtons} from "../reviews.js";
import {card, facts, title} from "../widgets.js";

export const FOR_ANALYSTS =
  "Under pseudonyms, and in no order within a month. A day's flights appear when it has ended, in UTC.";

const COLUMNS = [
  ["Level", (alert) => level(alert.level)],
  WHEN,
  ["Aircraft", (alert) => aircraft(alert, "alerts"), "whole"],
  AIRPORT,
  [
    "Alert",
    (alert) => h("a.opens", {href: toRecord("alerts", alert.id)}, alertText(alert)),
    "wide.widest",
  ],
  ["Status", (alert) => acknowledgeButton(alert) || h("span.quiet", status(alert)), "n.actions"],
];

export function alertsPage({id}) {
  if (id) return live(["alerts", "reviews"], () => get(`alerts/${id}`), alertPage);
  return [
    title(
      "Alerts",
      isAnalyst() ? FOR_ANALYSTS : "Everything that has needed a person, newest first.",
    ),
    list({
      view: "alerts",
      columns: COLUMNS,
      hint: isAnalyst() ? "Pseudonym, airport or event" : "Tail, flight, airport or event",
      choices: [
        !isAnalyst() &&
          choice("state", "Any status", {
            open: "Open",
            acknowledged: "Acknowledged",
            inspection: "Inspection open",
          }),
        choice("level", "Any level", {1: "Level 1", 2: "Level 2", 3: "Level 3"}),
        choice("code", "Any event"),
        choice("verdict", "Any verdict", {none: "No verdict", valid: "Valid", invalid: "Invalid"}),
      ],
      ifEmpty: "There has been no alert.",
    }),
  ];
}

/** An alert with its reviews, and all that can be done about it. */
export function alertEntry(alert, moreButtons) {
  return h(
    ".entry",
    {"data-row": alert.id, tabindex: -1},
    h(
      "p",
      level(alert.level),
      " ",
      h("a.inked", {href: toRecord("alerts", alert.id)}, alertText(alert)),
    ),
    history(alert),
    h(".row", nextSteps(alert), moreButtons ?? verdictButtons(alert)),
  );
}

function alertPage(alert) {
  const result = pageOf(alert);
  const isChance = ["shortage_likely", "delay_likely"].includes(alert.code);
  const shown = (value) => (isChance ? percent(value, 1) : amount(value, alert.unit));
  const details = facts({
    Aircraft: joined(nameOf(alert), alert.type, alert.tail && alert.aircraft),
    Flight: joined(alert.flight, route(alert)),
    Airport: alert.airport,
    "Next departure": alert.departure && liveTime("left", alert.departure.t),
    Value: shown(alert.value),
    Limit:
      alert.limit != null &&
      joined(shown(alert.limit), alert.standing && `${alert.standing} limit`),
    Height: amount(alert.height_ft, "ft", 0),
    Lasted: amount(alert.duration_s, "s"),
    "Judged by": joined(alert.rule_version, alert.model_version),
  });
  const link =
    !result.startsWith("#/alerts") &&
    h("a", {href: result}, result.startsWith("#/drift") ? "Open the incident" : "Open the landing");
  return [
    title(words(alert.code), joined(nameOf(alert), dateOf(alert))),
    alert.withdrawn && h("p.problem", "Withdrawn: later data no longer supports this alert."),
    h(".halves", card("Alert", alertEntry(alert), link), card("Details", h(".body", details))),
  ];
}
