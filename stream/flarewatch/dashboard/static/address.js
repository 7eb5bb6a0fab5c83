// The address after "#" holds the page and all its filters, so any view can be shared.

import {queryText} from "./api.js";

export function here() {
  const [path, query = ""] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  const [page, id] = path.split(/\/(.*)/);
  return {page, id, parameters: Object.fromEntries(new URLSearchParams(query))};
}

export const to = (page, parameters) => `#/${page}${queryText(parameters)}`;
export const toRecord = (page, id) => `#/${page}/${encodeURIComponent(id)}`;

/** Change the filters in the address without drawing the page afresh. */
export function setFilters(parameters, isStep = false) {
  const address = (location.hash.split("?")[0] || "#/") + queryText(parameters);
  history[isStep ? "pushState" : "replaceState"](null, "", address);
}
