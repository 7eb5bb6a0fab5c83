// Acknowledging, closing and judging. A review shows once it has come back through Kafka.

import {isAnalyst, send} from "./api.js";
import {nameOf, alertText} from "./cells.js";
import {fill, h, openDialog, toast} from "./dom.js";
import {capital, joined, moment} from "./format.js";
import {refresh} from "./panels.js";

const ACTIONS = {
  acknowledged: ["Acknowledge", "Acknowledged"],
  closed: ["Close inspection", "Inspection closed"],
  confirmed: ["Mark valid", "Marked valid"],
  dismissed: ["Mark invalid", "Marked invalid"],
  accepted: ["Accept as normal", "Accepted as normal"],
};
const INSPECTION_CODES = [
  "inspection_required",
  "inspection_undecided",
  "hard_landing_reported",
  "no_landing_data",
];

const isIn = (alert, state) => alert.states?.includes(state);

async function submit(record, action, note) {
  await send("POST", "reviews", {alert_id: record.id, action, note});
  toast(joined(ACTIONS[action][1], nameOf(record)));
  // An analyst's stream does not announce changes.
  if (isAnalyst()) for (const ms of [300, 1500, 5000]) setTimeout(() => refresh(), ms);
}

async function acknowledge(button, alert) {
  button.disabled = true;
  await submit(alert, "acknowledged").catch((error) =>
    toast(`Not saved. ${capital(error.message)}.`, "danger"),
  );
  button.disabled = false;
}

function askForNote(record, action) {
  const [label] = ACTIONS[action];
  const note = h("textarea", {rows: 3, maxlength: 2000, autofocus: true});
  const [problem, confirm] = [h("p.problem", {hidden: true}), h("button.primary", label)];
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(record, action, note.value);
      dialog.close();
    } catch (error) {
      fill(problem, `Not saved. ${capital(error.message)}.`).hidden = false;
      confirm.disabled = false;
    }
  }
  const about = joined(nameOf(record), record.kind === "alert" ? alertText(record) : "This landing");
  const cancel = h("button.push", {type: "button", onclick: () => dialog.close()}, "Cancel");
  const form = h(
    "form.stack",
    {onsubmit},
    h("h2", label),
    h("p.quiet", about),
    h("label", "Note", note),
    problem,
    h(".row", cancel, confirm),
  );
  const dialog = openDialog(label, form);
}

function button(record, action) {
  const onclick = ({target}) =>
    action === "acknowledged" ? acknowledge(target, record) : askForNote(record, action);
  return h("button", {onclick, "data-action": action}, ACTIONS[action][0]);
}

/** What comes next for an alert that is still open in some way. */
export function nextSteps(alert) {
  return [
    isIn(alert, "open") && button(alert, "acknowledged"),
    isIn(alert, "inspection") && button(alert, "closed"),
  ];
}

export function verdictButtons(record) {
  if (isAnalyst() && INSPECTION_CODES.includes(record.code)) return [];
  return [
    record.verdict !== "valid" && button(record, "confirmed"),
    record.verdict !== "invalid" && button(record, "dismissed"),
  ];
}

export const acceptButton = (alert) => button(alert, "accepted");
export const acknowledgeButton = (alert) => isIn(alert, "open") && button(alert, "acknowledged");

export function status(record) {
  const last = record.reviews?.at(-1);
  if (last) return `${ACTIONS[last.action][1]} by ${last.reviewer ?? "someone"}`;
  if (record.verdict !== "none") return `Marked ${record.verdict}`;
  return record.acknowledged ? "Acknowledged" : "";
}

export function history(record) {
  if (!record.reviews?.length) return status(record) && h("small", status(record));
  return record.reviews.map((review) =>
    h(
      "div",
      h(
        "small",
        `✓ ${ACTIONS[review.action][1]} by ${review.reviewer ?? "someone"}, ${moment(review.t)}`,
      ),
      review.note && h("p.note", review.note),
    ),
  );
}
