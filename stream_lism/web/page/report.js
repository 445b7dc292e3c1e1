// The report: the list and the trends, over answers that are embedded in the file.

import { h } from "./dom.js";
import { frame } from "./frame.js";
import { time } from "./format.js";
import { itemsetsView } from "./itemsets.js";
import { fold, searchWords, text } from "./names.js";
import { current } from "./route.js";
import { trendsView } from "./trends.js";

const report = JSON.parse(document.getElementById("answers").textContent);

/** One level's answers, by the name of the API's route that would give them. */
function routesOf(level) {
  const { itemsets, analyses } = level;
  const places = new Map(itemsets.map(({ id }, place) => [id, place]));
  const items = new Map(level.items.map((entry) => [entry.item, entry]));
  const series = new Map(level.series.map((each) => [each.id, { ...level.calendar, ...each }]));
  let texts;

  function select({ search = "", sort = "rank", item, kind }) {
    const words = searchWords(search);
    if (words.length)
      texts ??= itemsets.map((each) => fold([each.name, ...each.names, ...each.items].join("\n")));
    return level.orders[sort].filter(
      (place) =>
        words.every((word) => texts[place].includes(word)) &&
        (!item || itemsets[place].items.includes(item)) &&
        (!kind || itemsets[place].kind === kind),
    );
  }

  const named = (item) => ({ item, name: items.get(item)?.name ?? item });
  function neighbours(item, kind) {
    const rows = items.get(item)?.[kind];
    return {
      neighbours: (rows ?? []).map(([place, figures]) => ({
        ...named(level.items[place].item),
        ...figures,
      })),
      notes: rows ? [] : ["The report holds this only for the members of its missions."],
    };
  }

  return {
    itemsets({ offset = 0, limit, ...query }) {
      const found = select(query);
      const page = found.slice(offset, offset + limit);
      const ranks = page.map((place) => place + 1);
      return { total: found.length, offset, itemsets: page.map((place) => itemsets[place]), ranks };
    },
    "itemsets.csv": (query) =>
      new Blob([level.csv_header, ...select(query).map((place) => level.csv_rows[place])]),
    itemset({ id }) {
      if (!places.has(id)) throw Object.assign(new Error("no such itemset"), { code: "not_found" });
      const itemset = itemsets[places.get(id)];
      const link = ([a, b, consistency]) => ({
        items: [itemset.items[a], itemset.items[b]],
        consistency,
      });
      return { itemset, rank: places.get(id) + 1, links: level.links[places.get(id)].map(link) };
    },
    names: (_, body) => ({ items: body.items.map(named) }),
    related: ({ item }) => neighbours(item, "related"),
    substitutes: ({ item }) => neighbours(item, "substitutes"),
    pairs: ({ id }) => ({ pairs: analyses[id]?.pairs ?? [] }),
    bundle: ({ id }) => ({ bundles: analyses[id]?.bundles ?? [] }),
    compare: ({ id, by }) => analyses[id]?.comparisons[by] ?? { comparisons: [] },
    weekly: ({ id }) => ({ series: [id].flat().flatMap((each) => series.get(each) ?? []) }),
    trend: () => ({ ...level.trend, itemsets }),
    changes: () => ({ version: 1, changes: [] }),
    choices: () => report.choices,
  };
}

const levels = report.levels.map((level) => ({ ...level, routes: routesOf(level) }));
const chosen = () => levels.find(({ name }) => name === current().get("level")) ?? levels[0];
const embedded = {
  live: false,
  snapshot: async () => chosen().snapshot,
  ask: async (path, query, body) => chosen().routes[path](query, body),
};

const views = [{ name: null, label: "Missions", ...itemsetsView(embedded) }];
if (levels[0].trend) views.push({ name: "trends", label: "Trends", ...trendsView(embedded) });
const above = h(
  "header.intro.report",
  {},
  h("h2", {}, "Shopping missions", report.source && [" in ", text(report.source)]),
  h("p.note", {}, `Made on ${time(levels[0].snapshot.created)}`),
);
frame(embedded, views, { above, title: report.source ?? "stream-lism" })();
