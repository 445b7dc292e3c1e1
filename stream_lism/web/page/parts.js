// Small pieces that several views share.

import { h } from "./dom.js";
import { decimal, sentence } from "./format.js";
import { itemLink } from "./route.js";

const TROUBLES = {
  no_snapshot: "Waiting for the first snapshot",
  outage: "The store is not answering",
  offline: "The server is not answering",
  unauthorized: "A token is needed",
};

export const notice = (title, ...text) =>
  h("div.notice", {}, h("strong", {}, title), h("p", {}, text));
export const loading = () => notice("Loading…");
export const notes = (lines) => lines.map((line) => h("p.note", {}, sentence(line)));

export const trouble = (error) =>
  notice(TROUBLES[error.code] ?? "That did not work", sentence(error.message));

/** Whether what is on the screen is still the best there is to show. The banner says why. */
export const passing = (error) => error.code === "offline" || error.code === "outage";

export function meter(value, full = 1) {
  const share = Math.min(Math.max(value / full, 0), 1) || 0;
  return h("span.meter", { "--share": share.toFixed(3), "aria-hidden": "true" });
}

export const figure = (label, value, title) =>
  h("div.figure", { title }, h("dt", {}, label), h("dd", {}, value));

export const section = (title, ...children) => h("section", {}, h("h3", {}, title), children);

/** An itemset's name, with the joints between its members set apart. */
export const itemsetName = ({ name }) =>
  name
    .split(/(\+ \d+ more$|(?<= )\+(?= ))/)
    .map((piece, i) => (i % 2 ? h("span.joint", {}, piece) : piece));

export const itemChip = ({ item, name }) =>
  h("a.chip", { href: itemLink(item), "data-key": `chip ${item}` }, name);

/** Items with scores, as links with bars. */
export function neighbourList(neighbours, key) {
  const full = Math.max(1, ...neighbours.map(({ score }) => score));
  const row = ({ item, name, score }) =>
    h(
      "a.line",
      { href: itemLink(item), "data-key": `${key} ${item}` },
      h("span.grow", {}, name),
      meter(score, full),
      h("span.number", {}, decimal(score)),
    );
  return h(
    "ul.lines",
    {},
    neighbours.map((neighbour) => h("li", {}, row(neighbour))),
  );
}

export const members = (itemset) =>
  itemset.items.map((item, i) => ({ item, name: itemset.names[i] }));
