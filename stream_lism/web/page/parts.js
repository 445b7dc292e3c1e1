// Small pieces that several views share.

import { h, newestOnly, redraw } from "./dom.js";
import { percent, sentence } from "./format.js";
import { current, link, scopeOf } from "./route.js";

const TROUBLES = {
  no_snapshot: ["No results yet", "They appear here as soon as the first baskets are analysed."],
  outage: ["The database is not answering", "This will load when it is back."],
  offline: ["The server is not answering", "This will load when it is back."],
  too_many_requests: ["The server is busy", "This will load in a moment."],
};

export const notice = (title, ...text) =>
  h("div.notice", {}, h("strong", {}, title), h("p", {}, text));
export const loading = () => notice("Loading…");
export const notes = (lines) => lines.map((line) => h("p.note", {}, sentence(line)));

export const trouble = (error) =>
  notice(...(TROUBLES[error.code] ?? ["That did not work", sentence(error.message)]));

/** Whether what is on the screen is still the best there is to show. The banner says why. */
export const passing = ({ code }) => ["offline", "outage", "too_many_requests"].includes(code);

/**
 * An element that shows what `load(subject)` gives. While it reloads the same subject in the same
 * scope, or cannot for now, it keeps its content.
 */
export function panel(selector, load, draw, { paint = redraw, fail = trouble } = {}) {
  const element = h(selector, {}, loading());
  const keyOf = (subject) => JSON.stringify([subject, scopeOf(current())]);
  let settled = null;

  function settle(key, content) {
    element.removeAttribute("aria-busy");
    if (content !== undefined) paint(element, content);
    settled = key;
  }

  const update = newestOnly(
    load,
    (loaded, subject, key) => settle(key, draw(loaded, subject)),
    (error, subject, key) => {
      const same = key === settled;
      settle(key, same && passing(error) ? undefined : fail(error, same));
    },
  );

  function show(subject) {
    const key = keyOf(subject);
    if (key !== settled) element.setAttribute("aria-busy", "true");
    return update(subject, key);
  }

  return { element, show };
}

export function meter(value, full = 1) {
  const share = Math.min(Math.max(value / full, 0), 1) || 0;
  return h("span.meter", { "--share": share.toFixed(3), "aria-hidden": "true" });
}

export const rate = (share) => h("span.rate", {}, meter(share), h("b", {}, percent(share)));

export const figure = (label, value, remark) =>
  h("div.figure", {}, h("dt", {}, label), h("dd", {}, value, remark && h("small", {}, remark)));

export const badge = (kind, label) => h(`span.badge.${kind}`, {}, label);

export const heading = (title, remark) =>
  h("header.heading", {}, h("h3", {}, title), remark && h("p.note", {}, remark));

export const section = (title, remark, ...children) =>
  h("section", {}, heading(title, remark), children);

/** Something that opens on request: where the method's own words and figures go. */
export const disclosure = (label, ...children) =>
  h(
    "details",
    { "data-key": label },
    h("summary", { "data-key": `open ${label}` }, label),
    children,
  );

/** Pairs of a label and a value. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]),
  );

/** The first cell of each row names it, and the others are figures. */
export function table(headers, rows) {
  const row = ([name, ...cells]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      cells.map((cell) => h("td", {}, cell)),
    );
  const head = headers.map((header) => h("th", { scope: "col" }, header));
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows.map(row)));
}

/** Links that set one field of the address to each of the `options`, a map of values to labels. */
export const switcher = (label, field, options, chosen) =>
  h(
    "nav.switcher",
    { "aria-label": label },
    options.map(([value, text]) =>
      link(
        "a",
        { [field]: value },
        { "data-key": `${field} ${value}`, "aria-current": value === chosen && "true" },
        text,
      ),
    ),
  );

export const action = (label, changes) => link("a.button", changes, { "data-key": label }, label);

export const kindBadges = ({ kind, seasonal }) => [
  kind && badge(kind, sentence(kind)),
  seasonal && badge("seasonal", "Seasonal"),
];
