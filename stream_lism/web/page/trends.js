// What is rising, falling and new.

import { sparkline } from "./charts.js";
import { h } from "./dom.js";
import { change, counted, day, number } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { link, toItemset } from "./route.js";

const MOST_ROWS = 15;
const DIRECTIONS = {
  rising: ["Rising", "Nothing is clearly rising."],
  falling: ["Falling", "Nothing is clearly falling."],
  new: ["New", "Nothing has appeared that did not sell before."],
};
// Here the dates choose the period to judge, and the itemsets are those of all dates.
const ALL_DATES = { from: null, to: null };

// One that has moved only against last year goes by that.
const directionOf = (trend) => trend.direction ?? trend.year_direction;

const shownOf = (trends, direction) =>
  trends.filter((trend) => directionOf(trend) === direction).slice(0, MOST_ROWS);

function row(trend, itemset, series) {
  const sizes = [
    counted(trend.reach, "basket"),
    trend.direction !== "new" && `, against ${number(trend.reach_before)} before`,
    trend.year_change !== null && ` · ${change(trend.year_change)} on a year earlier`,
  ];
  return h(
    "li",
    {},
    link(
      "a.line",
      { ...toItemset(trend.id), ...ALL_DATES },
      { "data-key": trend.id },
      h("span.grow", {}, h("span.title", {}, names.title(itemset)), h("small", {}, sizes)),
      h(
        "span.movement",
        {},
        trend.reach_before > 0 && h(`b.${trend.direction ?? "same"}`, {}, change(trend.change)),
        sparkline(series),
      ),
    ),
  );
}

function draw([{ trends, itemsets, notes }, { series }], live) {
  const byId = (rows) => new Map(rows.map((each) => [each.id, each]));
  const [weeks, whole] = [byId(series), byId(itemsets)];
  const column = ([direction, [title, none]]) => {
    const rows = shownOf(trends, direction);
    const total = trends.filter((trend) => directionOf(trend) === direction).length;
    const count = total > rows.length ? `${rows.length} of ${number(total)}` : total;
    return h(
      `section.card.padded.${direction}`,
      {},
      h("h3", {}, title, h("span.count", {}, count)),
      rows.length
        ? h(
            "ol.lines",
            {},
            rows.map((trend) => row(trend, whole.get(trend.id), weeks.get(trend.id))),
          )
        : h("p.note", {}, none),
    );
  };
  const remarks = [...notes, ...(live ? ["Choose dates above to judge another period."] : [])];
  return [
    h(
      "header.intro",
      {},
      h("h2", {}, "What is rising, falling and new"),
      h("p.note", {}, remarks.join(" ").replace(/\d{4}-\d\d-\d\d/g, day)),
    ),
    h("div.columns", {}, Object.entries(DIRECTIONS).map(column)),
  ];
}

export function trendsView(source) {
  async function load() {
    const found = await source.ask("trend", { limit: 1000 });
    const shown = Object.keys(DIRECTIONS).flatMap((direction) => shownOf(found.trends, direction));
    const id = shown.map((trend) => trend.id);
    return [found, id.length ? await source.ask("weekly", { id, ...ALL_DATES }) : { series: [] }];
  }

  const panel = parts.panel("div.trends", load, (loaded) => draw(loaded, source.live));
  return { element: panel.element, show: () => panel.show() };
}
