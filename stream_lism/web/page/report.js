// The report: the itemset view over answers that are embedded in the file.

import { h } from "./dom.js";
import { number, time } from "./format.js";
import { itemsetsView } from "./itemsets.js";
import { figure } from "./parts.js";
import { current, onRoute } from "./route.js";

const data = JSON.parse(document.getElementById("answers").textContent);
const places = new Map(data.itemsets.map(({ id }, place) => [id, place]));
const items = new Map(data.items.map((entry) => [entry.item, entry]));

function select({ search = "", sort = "rank", item }) {
  const words = search.normalize("NFC").toLowerCase().split(/\s+/);
  return data.orders[sort].filter(
    (place) =>
      words.every((word) => data.texts[place].includes(word)) &&
      (!item || data.itemsets[place].items.includes(item)),
  );
}

const named = (item) => ({ item, name: items.get(item)?.name ?? item });

function neighbours(item, kind) {
  const rows = items.get(item)?.[kind];
  return {
    neighbours: (rows ?? []).map(([place, score]) => ({ ...named(data.items[place].item), score })),
    notes: rows ? [] : ["The report holds this only for the members of itemsets."],
  };
}

const embedded = {
  live: false,
  async itemsets({ offset = 0, limit, ...query }) {
    const found = select(query);
    const page = found.slice(offset, offset + limit);
    return {
      total: found.length,
      offset,
      itemsets: page.map((place) => data.itemsets[place]),
      ranks: page.map((place) => place + 1),
      notes: data.notes,
    };
  },
  async itemset(id) {
    if (!places.has(id)) throw Object.assign(new Error("No such itemset."), { code: "not_found" });
    const place = places.get(id);
    const itemset = data.itemsets[place];
    const link = ([a, b, consistency]) => ({
      items: [itemset.items[a], itemset.items[b]],
      consistency,
    });
    return { itemset, rank: place + 1, links: data.links[place].map(link) };
  },
  named: async (ids) => ids.map(named),
  related: async (item) => neighbours(item, "related"),
  substitutes: async (item) => neighbours(item, "substitutes"),
  latestChanges: async () => new Map(),
  csv: async (query) =>
    new Blob([data.csv_header, ...select(query).map((place) => data.csv_rows[place])]),
};

const { snapshot } = data;
const view = itemsetsView(embedded);
const summary = h(
  "dl.figures.health",
  {},
  figure("Baskets", number(snapshot.baskets)),
  figure("Itemsets", number(data.itemsets.length)),
  figure("Method", snapshot.method),
);
document.title = `${data.title} · stream-lism`;
document
  .querySelector(".bar")
  .append(h("span.grow", {}, data.title), h("span.quiet", {}, time(snapshot.created)));
document.querySelector("main").replaceChildren(summary, view.element);
onRoute(() => view.show(current()));
view.show(current());
