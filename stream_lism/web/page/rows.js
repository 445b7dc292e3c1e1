// A row of the ranked list, and the heads of its columns.

import { sparkline } from "./charts.js";
import { h } from "./dom.js";
import { compact, number } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { link, toItemset } from "./route.js";

const LINE_CHARACTERS = 50;
const NEWS = { added: "New", changed: "Changed" };
const FIGURES = {
  reach: ["Reach", "The baskets that hold two of its items, or three if it has more than five"],
  shoppers: ["Shoppers", "The different shoppers behind those baskets"],
  revenue: ["Revenue", "What its items sold for in those baskets"],
};

/** Where no shopper is known each basket is its own, and that figure would only repeat reach. */
export function knownFigures(itemsets) {
  const known = {
    reach: true,
    shoppers: itemsets.some(({ shoppers, reach }) => shoppers && shoppers !== reach),
    revenue: itemsets.some(({ revenue }) => revenue !== null),
  };
  return Object.keys(FIGURES).filter((name) => known[name]);
}

/** The members that show why a search found an itemset, or else a few that its name leaves out. */
function others(itemset, words) {
  const members = names.members(itemset);
  const finds = (word) =>
    members.find(({ item, name }) => names.matches(`${name}\n${item}`, [word]));
  const found = words.filter((word) => !names.matches(itemset.name, [word])).map(finds);
  let room = LINE_CHARACTERS - (itemset.seasonal ? 12 : 0);
  const isNew = ({ name }) => !itemset.name.includes(name.split(", ")[0]);
  const fitting = members.filter(isNew).filter(({ name }) => (room -= name.length + 3) >= -3);
  const show = names.namer(members);
  const shown = found.length ? [...new Set(found)].filter(Boolean) : fitting;
  return shown.map((member, i) => [i > 0 && " · ", show(member, words)]);
}

export function row(itemset, rank, { open, words, figures, series, news }) {
  const figure = (name) =>
    h(
      "span.cell",
      {},
      compact(itemset[name] ?? 0),
      h("small", {}, ` ${name === "reach" ? "baskets" : name}`),
    );
  return link(
    "a.row",
    toItemset(itemset.id),
    { "data-key": itemset.id, "aria-current": itemset.id === open && "true" },
    h("span.rank", {}, number(rank)),
    h(
      "span.what",
      {},
      h("span.title", {}, names.title(itemset, words)),
      h(
        "span.others",
        {},
        parts.kindBadges(itemset),
        NEWS[news.get(itemset.id)] && parts.badge(news.get(itemset.id), NEWS[news.get(itemset.id)]),
        others(itemset, words),
      ),
    ),
    h("span.cells", {}, figures.map(figure), series && sparkline(series.get(itemset.id))),
  );
}

export function columnHeads({ figures, series }) {
  const head = (name) => h("span.cell", { title: FIGURES[name][1] }, FIGURES[name][0]);
  const cells = [figures.map(head), series && h("span.spark", {}, "By week")];
  return h("span.cells", { "aria-hidden": "true" }, cells);
}
