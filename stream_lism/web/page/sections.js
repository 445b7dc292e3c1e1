// The parts of an itemset's detail that take a pass over the baskets. Each arrives on its own.

import { indexBar, weeklyChart } from "./charts.js";
import { h } from "./dom.js";
import { amount, change, counted, number, percent, sentence, times, words } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { link } from "./route.js";

const MOST_GROUPS = 8;
const PERIODS = ["weekday", "month"];

function pairs({ pairs: rows }, live) {
  const show = names.namer(rows.flatMap(names.members));
  const row = (pair) => {
    const both = names.joined(names.members(pair).map((member) => show(member)));
    const [a, b] = pair.items;
    const key = { "data-key": `pair ${a} ${b}` };
    return [
      live ? link("a.item", { view: "pair", a, b }, key, both) : both,
      amount(pair.count),
      times(pair.lift),
    ];
  };
  return (
    rows.length > 0 && [
      parts.heading("Strongest pairs"),
      parts.table(["Pair", "Baskets", "Against chance"], rows.map(row)),
    ]
  );
}

function bundle({ bundles: [best] }) {
  if (!best?.support) return null;
  const members = names.members(best);
  const show = names.namer(members);
  const sizes = [
    `Already bought together in ${counted(best.support, "basket")}`,
    best.shoppers > 0 &&
      best.shoppers !== best.support &&
      `, by ${counted(best.shoppers, "shopper")}`,
    best.revenue !== null && `, for ${number(best.revenue)} in revenue`,
  ];
  return [
    parts.heading("Suggested bundle"),
    h(
      "div.offer",
      {},
      h(
        "p.chips",
        {},
        members.map((member) => h("span.chip", {}, show(member))),
      ),
      h("p.note", {}, sizes, "."),
    ),
  ];
}

function weekly({ series: [series] }) {
  const chart = series && weeklyChart(series);
  return chart && [parts.heading("Week by week", "Its share of each week's baskets."), chart];
}

function comparison({ by, options, comparisons: rows, groups = rows.length }) {
  if (!rows.length) return null;
  const known = rows.filter(({ index }) => index !== null);
  const standOut = known.filter(({ verdict }) => verdict);
  const largest = (some) => some.toSorted((a, b) => b.baskets - a.baskets);
  const inOrder = PERIODS.includes(by);
  const chosen = [...new Set([...largest(standOut), ...largest(known)])].slice(0, MOST_GROUPS);
  const shown = inOrder ? known : chosen.sort((a, b) => b.index - a.index);
  const row = (group) => [
    names.text(group.group),
    percent(group.share),
    h(
      "span.rate",
      {},
      indexBar(group),
      h(`b.${group.verdict ?? "same"}`, {}, change(group.index - 1)),
    ),
  ];
  const finding = standOut.length
    ? `${number(standOut.length)} of ${number(groups)} clearly ${standOut.length > 1 ? "differ" : "differs"}`
    : `None of the ${number(groups)} clearly differs`;
  const labels = options.map((option) => [option, sentence(words(option))]);
  return [
    h(
      "div.heading-row",
      {},
      parts.heading(`By ${words(by)}`),
      options.length > 1 && parts.switcher("Compare by", "by", labels, by),
    ),
    shown.length > 0 &&
      parts.table([sentence(words(by)), "Of its baskets", "Against the rest"], shown.map(row)),
    h(
      "p.note",
      {},
      shown.length ? `${finding}, allowing for basket size.` : "There is too little to compare.",
      shown.length < groups && " The list has those that differ, then the largest.",
    ),
  ];
}

async function loadComparison(source, { id, by: wanted }) {
  const [choices, { scope }] = await Promise.all([source.ask("choices"), source.snapshot()]);
  const varies = (name) => scope.where?.[name]?.length !== 1;
  const attributes = choices.comparable ?? Object.keys(choices.attributes);
  const options = [...attributes.filter(varies), ...(choices.first_day ? PERIODS : [])];
  const by = options.includes(wanted) ? wanted : options[0];
  return { by, options, ...(by ? await source.ask("compare", { id, by }) : { comparisons: [] }) };
}

export function slowSections(source) {
  const section = (path, draw) =>
    parts.panel(
      `section.slow.of-${path}`,
      (id) => source.ask(path, { id }),
      (answer) => draw(answer, source.live) ?? null,
    );
  const simple = [section("pairs", pairs), section("bundle", bundle), section("weekly", weekly)];
  const groups = parts.panel(
    "section.slow.of-compare",
    (asked) => loadComparison(source, asked),
    comparison,
  );
  return {
    elements: [...simple, groups].map(({ element }) => element),
    show: (id, by) => Promise.all([...simple.map(({ show }) => show(id)), groups.show({ id, by })]),
  };
}
