import {get} from "../api.js";
import {reasons} from "../cells.js";
import {now, liveTime} from "../clock.js";
import {h} from "../dom.js";
import {NONE, day, minute, number, percent, route, words} from "../format.js";
import {choice, list} from "../list.js";
import {badge, bar, title, twoLines} from "../widgets.js";

const LEVELS = {
  on_time: ["On time", "", "quiet"],
  minor: ["● Minor", "", "mild"],
  moderate: ["◆ Moderate", "caution", "caution"],
  severe: ["▲ Severe", "danger", "danger"],
};
const BOARD_S = 12 * 3600;
const DELAYS = ["severe", "moderate", "minor"];

function chances(delay) {
  const label = DELAYS.map((level) => `${words(level)} ${percent(delay[`p_${level}`])}`).join(", ");
  return bar(
    DELAYS.map((level) => [delay[`p_${level}`], LEVELS[level][2]]),
    null,
    label,
  );
}

function outcome({outcome, delay_min, scheduled_t}) {
  const minutes =
    delay_min != null &&
    `${number(Math.abs(delay_min), 0)} min ${delay_min < 0 ? "early" : "late"}`;
  return outcome ? twoLines(words(outcome), minutes) : liveTime("overdue", scheduled_t);
}

const COLUMNS = [
  [
    "Due out, UTC",
    (delay) => twoLines(h("b", minute(delay.scheduled_t)), day(delay.scheduled_t)),
    "whole",
  ],
  ["Flight", (delay) => twoLines(h("b", delay.flight ?? NONE), delay.tail), "whole"],
  ["Route", route, "whole"],
  ["Outlook", (delay) => badge(...LEVELS[delay.level])],
  ["Delay risk", (delay) => percent(1 - delay.p_on_time), "n"],
  ["", chances, "minor"],
  ["Why", reasons, "wide"],
  ["Outcome", outcome, "n"],
];

// A flight that was never reported as gone must not head the board for ever.
async function load(view, asked) {
  const isBoard = asked.state === "pending" && !(asked.since || asked.until || asked.q);
  const recent = isBoard && (await get(view, {...asked, since: now() - BOARD_S}));
  return recent?.items?.length ? recent : get(view, asked);
}

export function departuresPage() {
  return [
    title("Departures", "The outlook for each departure, from an hour before it is due out."),
    list({
      view: "delays",
      columns: COLUMNS,
      hint: "Flight, tail or airport",
      choices: [
        choice("state", "All departures", {pending: "Not yet left", settled: "Left or cancelled"}),
        choice(
          "level",
          "Any outlook",
          Object.fromEntries(Object.keys(LEVELS).map((level) => [level, words(level)])),
        ),
        choice("origin", "Any airport"),
      ],
      defaults: {state: "pending"},
      load,
      ifEmpty: "No departure is due out within the hour.",
    }),
  ];
}
