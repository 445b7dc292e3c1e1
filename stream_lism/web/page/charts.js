// The weekly charts, the bars of a comparison, and the graph of an itemset's links.

import { h, svg } from "./dom.js";
import { counted, day, decimal, month, percent } from "./format.js";

const MOST_NODES = 10;
const LINKS_PER_NODE = 2;
const SMOOTHED_BASKETS = 15;
const MOST_MONTH_LABELS = 7;
// A week with less than this share of a usual week's baskets says too little to be drawn.
const THIN_WEEK = 0.2;
// A comparison's bars reach from a third of the usual to three times it.
const WIDEST_INDEX = 3;

/** A series as each week's share of baskets, so that a busy week does not look like a trend. */
function weeksOf(series) {
  const usual = series.baskets.toSorted((a, b) => a - b)[series.baskets.length >> 1];
  const weeks = series.weeks.map((start, i) => ({
    start,
    reach: series.reach[i],
    share: series.reach[i] / series.baskets[i] || 0,
    thin: series.baskets[i] < THIN_WEEK * usual,
  }));
  const full = ({ thin }) => !thin;
  return weeks.slice(weeks.findIndex(full), weeks.findLastIndex(full) + 1);
}

const highest = (weeks) =>
  weeks.reduce((best, week) => (!week.thin && week.share > best.share ? week : best));

export function sparkline(series) {
  const weeks = series ? weeksOf(series).filter(({ thin }) => !thin) : [];
  if (weeks.length < 2) return h("span.spark");
  const top = highest(weeks);
  // The noise of single weeks would look like seasons, so fewer baskets get more smoothing.
  const usual = weeks.reduce((sum, { reach }) => sum + reach, 0) / weeks.length;
  const span = Math.min(Math.max(SMOOTHED_BASKETS / usual, 2), Math.max(weeks.length / 6, 2));
  const shares = weeks.map((_, at) => {
    const weights = weeks.map((_, other) => Math.max(span - Math.abs(other - at), 0));
    const total = weights.reduce((sum, weight) => sum + weight);
    return weeks.reduce((sum, { share }, other) => sum + (share * weights[other]) / total, 0);
  });
  const most = Math.max(...shares) || 1;
  const point = (share, i) => [(100 * i) / (shares.length - 1), 29 - (28 * share) / most];
  const points = shares.flatMap(point).map(decimal).join(" ");
  const label = `Week by week; highest in the week of ${day(top.start)}`;
  return h(
    "span.spark",
    { role: "img", "aria-label": label, title: label },
    svg(
      "svg",
      { viewBox: "0 0 100 30", preserveAspectRatio: "none" },
      svg("polygon", { points: `0,30 ${points} 100,30` }),
      svg("polyline", { points }),
    ),
  );
}

/** Null if there are too few weeks to draw. */
export function weeklyChart(series) {
  const weeks = weeksOf(series);
  if (weeks.length < 2) return null;
  const top = highest(weeks);
  const told = ({ start, share, reach }) =>
    `${day(start)}: ${counted(reach, "basket")}, ${percent(share)} of all`;
  const bar = (week) =>
    h(week === top ? "span.peak" : "span", {
      title: `Week of ${told(week)}`,
      "--share": Math.min(week.share / top.share || 0, 1).toFixed(3),
    });
  const firsts = weeks.filter(({ start }) => Number(start.slice(8)) <= 7);
  const labelled = firsts.filter((_, i) => i % Math.ceil(firsts.length / MOST_MONTH_LABELS) === 0);
  const label = (week) =>
    h(
      "span",
      { "--at": (weeks.indexOf(week) / weeks.length).toFixed(3) },
      month(week.start),
      weeks.length > 55 && ` ${week.start.slice(2, 4)}`,
    );
  return h(
    "figure.weekly",
    {},
    h("div.bars", { "data-top": percent(top.share), "aria-hidden": "true" }, weeks.map(bar)),
    h("div.months", { "aria-hidden": "true" }, labelled.map(label)),
    h("figcaption.note", {}, `Highest in the week of ${told(top)}.`),
  );
}

/** A dot at the index and a line along its interval, either side of a mark for "the same". */
export function indexBar({ index, low, high, verdict }) {
  const place = (value) =>
    (0.5 + Math.min(Math.max(Math.log(value) / Math.log(WIDEST_INDEX), -1), 1) / 2).toFixed(3);
  return h(`span.index.${verdict ?? "same"}`, {
    "aria-hidden": "true",
    "--at": place(index),
    "--low": place(low ?? index),
    "--high": place(high ?? Infinity),
  });
}

/** The leading members in a column, with arcs for each one's strongest links. */
export function linkGraph(members, links, show) {
  const nodes = members.slice(0, MOST_NODES);
  const rows = new Map(nodes.map(({ item }, row) => [item, row]));
  const among = links
    .filter(({ items, consistency }) => consistency > 0 && items.every((item) => rows.has(item)))
    .sort((a, b) => b.consistency - a.consistency);
  const strongest = ({ item }) =>
    among.filter(({ items }) => items.includes(item)).slice(0, LINKS_PER_NODE);
  const arc = ({ items, consistency }) => {
    const [from, to] = items.map((item) => rows.get(item) + 0.5);
    const bend = 100 - (130 * Math.abs(from - to) ** 0.7) / (nodes.length - 1) ** 0.7;
    return svg("path", {
      d: `M100 ${from} C${bend} ${from} ${bend} ${to} 100 ${to}`,
      "--weight": ((consistency / among[0].consistency) ** 2).toFixed(2),
    });
  };
  const frame = { viewBox: `0 0 100 ${nodes.length}`, preserveAspectRatio: "none" };
  return h(
    "figure.graph",
    {},
    svg(
      "svg",
      { ...frame, "aria-hidden": "true" },
      [...new Set(nodes.flatMap(strongest))].map(arc),
    ),
    nodes.map((node) => h("div.node", {}, show(node))),
  );
}
