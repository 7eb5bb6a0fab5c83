// The server's time, and the elements that count with it. The browser's clock may be wrong.

import {byId, h} from "./dom.js";
import {NONE, duration, isUndated, moment, second} from "./format.js";

let offsetS = 0;

export const now = () => Date.now() / 1000 + offsetS;
export const setNow = (t) => (offsetS = t - Date.now() / 1000);

const STYLES = {
  ago: (age, t) => [isUndated(t) ? "undated" : `${duration(age)} ago`, ""],
  // How old an airborne aircraft's data is.
  age: (age) => (age >= 60 ? [`◆ ${duration(age)}`, "caution"] : [duration(age), ""]),
  left(age) {
    if (age >= 0) return [`▲ Due out ${duration(age)} ago`, "danger"];
    if (age < -3600) return [duration(-age), ""];
    const text = `${Math.floor(-age / 60)} min ${Math.floor(-age) % 60} s`;
    return age < -1200 ? [`◆ ${text}`, "caution"] : [`▲ ${text}`, "danger"];
  },
  overdue: (age) => (age >= 60 ? [`◆ ${duration(age)} overdue`, "caution"] : [NONE, ""]),
  plain: (age) => [duration(age), ""],
};

export const liveTime = (style, t) =>
  tick(h("time", {"data-style": style, "data-t": t, title: moment(t)}));

function tick(element) {
  const {style, t} = element.dataset;
  const [text, tone] = STYLES[style](now() - t, Number(t));
  if (element.textContent !== text) element.textContent = text;
  element.className = `whole ${tone}`;
  return element;
}

setInterval(() => {
  byId("clock").textContent = `${second(now())} UTC`;
  document.querySelectorAll("time[data-style]").forEach(tick);
}, 500);
