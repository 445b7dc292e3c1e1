// The ranked list with its search, order, pages and export, beside the detail of one row.

import { detailPanel } from "./detail.js";
import { byKey, download, h, redraw, redrawInPlace } from "./dom.js";
import { number } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { amend, current, go, link, scopeOf } from "./route.js";
import { columnHeads, knownFigures, row } from "./rows.js";

const PAGE_SIZE = 50;
const MOST_NEWS = 100;
const ORDERS = {
  rank: "By rank",
  reach: "By reach",
  shoppers: "By shoppers",
  revenue: "By revenue",
  support: "By full baskets",
  size: "By items",
  name: "By name",
};
const KINDS = { "": "All kinds", mission: "Missions", range: "Ranges" };

const among = (options, value, otherwise) => (Object.hasOwn(options, value) ? value : otherwise);

function queryOf(route) {
  const page = Math.min(Math.max(Number.parseInt(route.get("page")) || 1, 1), 1e6);
  return {
    search: route.get("search") ?? "",
    item: route.get("holding"),
    kind: among(KINDS, route.get("kind"), ""),
    sort: among(ORDERS, route.get("sort"), "rank"),
    offset: (page - 1) * PAGE_SIZE,
    limit: PAGE_SIZE,
  };
}

function pager({ total, offset }) {
  const [page, last] = [offset / PAGE_SIZE + 1, Math.ceil(total / PAGE_SIZE)];
  const step = (label, to) =>
    to >= 1 && to <= last
      ? parts.action(label, { page: to > 1 && to })
      : h("span.button", { "aria-disabled": "true" }, label);
  const place = `Page ${number(page)} of ${number(last)}`;
  return (
    last > 1 &&
    h(
      "nav.pager",
      { "aria-label": "Pages" },
      step("Previous", page - 1),
      place,
      step("Next", page + 1),
    )
  );
}

const emptiness = ({ search, kind, item }) =>
  search || kind || item
    ? parts.notice("Nothing matches", "Try fewer words, or part of an item's name.")
    : parts.notice("No missions", "No items here are bought together more often than by chance.");

function moveWithArrows(event) {
  const item = event.target.closest("li");
  const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling };
  if (!next[event.key]) return;
  event.preventDefault();
  next[event.key].firstChild.focus();
}

function chooser(label, field, options, usual) {
  const onchange = ({ target }) =>
    amend({ [field]: target.value !== usual && target.value, page: null });
  const option = ([value, text]) => h("option", { value }, text);
  return h("select", { "aria-label": label, onchange }, Object.entries(options).map(option));
}

/** What the newest snapshot did to each itemset. Where it did much, no one row stands out. */
async function latestNews(source) {
  const [{ version, changes, scope }, shown] = [
    await source.ask("changes"),
    await source.snapshot(),
  ];
  const applies = JSON.stringify(scope) === JSON.stringify(shown.scope);
  const latest = applies ? changes.filter((change) => change.version === version) : [];
  if (latest.length > Math.min(shown.itemsets / 2, MOST_NEWS)) return new Map();
  return new Map(latest.map((change) => [change.itemset.id, change.kind]));
}

export function itemsetsView(source) {
  const search = h("input.grow", {
    type: "search",
    maxlength: 200,
    placeholder: "Search by item or name",
    "aria-label": "Search missions",
    "aria-keyshortcuts": "/",
    oninput: () => amend({ search: search.value, page: null }),
  });
  const kind = chooser("Kind", "kind", KINDS, "");
  const sort = chooser("Order", "sort", ORDERS, "rank");
  const exporter = h("button.button", { onclick: exportCsv }, "Export CSV");
  const exportNote = h("div", { role: "alert" });
  const spoken = h("p.unseen", { role: "status" });
  const list = parts.panel("div.list", load, draw, { paint, fail });
  const detail = detailPanel(source);
  const toolbar = h("div.toolbar", { role: "search" }, search, kind, sort, exporter);
  const ranking = h(
    "div.card.ranking",
    { onkeydown: moveWithArrows },
    toolbar,
    exportNote,
    spoken,
    list.element,
  );
  const element = h("div.split.bare", {}, ranking, detail.element);

  let drawn = null; // The query and scope whose answer is on the screen.
  let before = null; // What `drawn` was before that.
  let standIn = null; // The itemset shown while the address names none: the first row, as a rule.
  let weekly = { scope: null, series: new Map() };
  let chosen = { set: current().get("set"), item: current().get("item") };
  let lastOpened = null;
  let latest = null; // The query of the latest `show`; earlier ones stop short.

  async function exportCsv() {
    redraw(exportNote);
    try {
      const whole = { ...queryOf(current()), offset: null, limit: null };
      download("itemsets.csv", await source.ask("itemsets.csv", whole));
    } catch (error) {
      const why = error.code === "outage" ? "the database is not answering" : error.message;
      redraw(exportNote, h("p.alert", {}, `Nothing was exported: ${why}. Try again later.`));
    }
  }

  function load(query) {
    const holding = query.item && source.ask("names", {}, { items: [query.item] });
    return Promise.all([source.ask("itemsets", query), latestNews(source), holding]);
  }

  function draw([page, news, holding], query) {
    const { itemsets } = page;
    if (!itemsets.length && query.offset) return amend({ page: Math.ceil(page.total / PAGE_SIZE) });
    [before, drawn] = [
      drawn,
      { query, key: JSON.stringify([query, scopeOf(current())]), itemsets },
    ];
    const inUse = detail.element.scrollTop > 0 || detail.element.matches(":hover, :focus-within");
    if (drawn.key !== before?.key || !standIn || !inUse) standIn = itemsets[0]?.id;
    const context = {
      open: chosen.set ?? (chosen.item ? null : standIn),
      words: names.searchWords(query.search),
      figures: knownFigures(itemsets),
      series: weekly.series.size > 0 && weekly.series,
      news,
    };
    if (itemsets.length) kind.hidden = !query.kind && itemsets.every((each) => !each.kind);
    element.classList.toggle("bare", !context.open && !chosen.item);
    const narrowed = query.search || query.kind || query.item;
    const count = [
      `${number(page.total)} ${narrowed ? "found" : "in all"}`,
      holding && [" with ", names.text(holding.items[0].name), " "],
      holding && link("a.plain", { holding: null, page: null }, { "data-key": "all" }, "Show all"),
    ];
    redraw(spoken, count[0]);
    const rows = itemsets.map((itemset, i) => h("li", {}, row(itemset, page.ranks[i], context)));
    return [
      h("div.heads", {}, h("span", {}, count), rows.length > 0 && columnHeads(context)),
      rows.length ? h("ol", {}, rows) : emptiness(query),
      pager(page),
    ];
  }

  function paint(container, content) {
    (drawn && drawn.key === before?.key ? redrawInPlace : redraw)(container, content);
    const turned = drawn && before && drawn.query.offset !== before.query.offset;
    if (turned && document.activeElement !== search) {
      scrollTo(0, 0);
      container.querySelector(".row")?.focus({ preventScroll: true });
    }
  }

  function fail(error) {
    drawn = standIn = null;
    element.classList.toggle("bare", !chosen.set && !chosen.item);
    return parts.trouble(error);
  }

  /** The sparklines take a pass over the baskets, so the list is drawn without waiting for them. */
  async function addSparklines() {
    const [asked, id] = [weekly, drawn?.itemsets.map((itemset) => itemset.id) ?? []];
    if (!id.length) return;
    const { series } = await source.ask("weekly", { id }).catch(() => ({ series: [] }));
    const fresh = series.filter(
      (each) => each.weeks.length > 1 && asked.series.get(each.id) !== each,
    );
    for (const each of fresh) asked.series.set(each.id, each);
    if (fresh.length) await list.show(queryOf(current()));
  }

  async function show(route) {
    const mine = (latest = queryOf(route));
    if (search.value !== mine.search) search.value = mine.search;
    if (sort.value !== mine.sort) sort.value = mine.sort;
    if (kind.value !== mine.kind) kind.value = mine.kind;
    const scope = JSON.stringify(scopeOf(route));
    if (scope !== weekly.scope) weekly = { scope, series: new Map() };

    const was = chosen;
    chosen = { set: route.get("set"), item: route.get("item") };
    const moved = chosen.set !== was.set || chosen.item !== was.item;
    const open = Boolean(chosen.set || chosen.item);
    element.classList.toggle("open", open);
    if (open) element.classList.remove("bare");
    else if (moved && lastOpened) byKey(list.element, lastOpened)?.focus({ preventScroll: true });
    lastOpened = chosen.set ?? lastOpened;

    const shown = [open && detail.show({ ...chosen, by: route.get("by") }, moved)];
    await list.show(mine);
    if (mine !== latest) return;
    shown.push(addSparklines());
    if (!open && standIn) shown.push(detail.show({ set: standIn, by: route.get("by") }, false));
    await Promise.all(shown);
  }

  addEventListener("keydown", (event) => {
    if (!element.isConnected || event.target.matches("input, select")) return;
    if (event.key === "Escape") go({ set: null, item: null });
    if (event.key === "/") {
      event.preventDefault();
      search.focus();
    }
  });

  return { element, show };
}
