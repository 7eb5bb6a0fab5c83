// Numbers, times and codes as people read them. Every time is UTC.

export const NONE = "–";

/** A column's name, such as `on_hand`, keeps its spelling. */
export const capital = (text) =>
  /^\w+_/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);
/** A number that ends a code is a height: `slow_at_50` reads "Slow at 50 ft". */
export const words = (code) =>
  code ? capital(code.replaceAll("_", " ")).replace(/ (at|below|to) \d+$/, "$& ft") : NONE;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const counted = (count, noun) => `${number(count, 0)} ${noun}${count === 1 ? "" : "s"}`;

/** Without `digits`, about three significant figures. */
export function number(value, digits) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  const most = digits ?? (size >= 100 ? 0 : size >= 10 ? 1 : size >= 0.1 ? 2 : 3);
  const options = {minimumFractionDigits: digits ?? 0, maximumFractionDigits: most};
  return value.toLocaleString("en", {...options, signDisplay: "negative"});
}

export function amount(value, unit, digits) {
  const shownUnit = ["count", "criteria", "score"].includes(unit) ? "" : (unit ?? "");
  return value == null ? NONE : `${number(value, digits)} ${shownUnit}`.trim();
}

export const percent = (share, digits = 0) =>
  share == null ? NONE : `${number(100 * share, digits)}%`;

const iso = (t) => new Date(1000 * Math.min(Math.max(t, 0), 1e10)).toISOString();
/** A recording with no clock is given a time from 1971 to 1989: see records/undated.py. */
export const isUndated = (t) => t >= 365 * 86400 && t < (20 * 365 + 5) * 86400;
export const day = (t) => (isUndated(t) ? "undated" : iso(t).slice(0, 10));
export const minute = (t) => iso(t).slice(11, 16);
export const second = (t) => iso(t).slice(11, 19);
export const moment = (t) => `${day(t)} ${second(t)} UTC`;

export function duration(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min`;
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  if (hours < 48) return minutes && hours < 10 ? `${hours} h ${minutes} min` : `${hours} h`;
  return `${Math.floor(whole / 86400)} days`;
}

export function route({origin, destination}) {
  if (origin && destination) return `${origin} → ${destination}`;
  return origin ? `From ${origin}` : destination ? `To ${destination}` : "";
}

const UNIT_SUFFIX = /(_(kt|fpm|pct|deg|dots|ft|s|m|dps|kg|kgh|hz)|(?<=bias)_g)$/;
/** `sink_rate_at_500_fpm` reads "Sink rate at 500 ft": the unit is shown with the value. */
export const measurement = (name) =>
  words(name.replace(UNIT_SUFFIX, "")).replace(
    /\b(cas|n1|vls)\b/gi,
    (abbreviation) => abbreviation.toUpperCase(),
  );
