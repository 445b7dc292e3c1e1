// The ranked list with its search, order, pages and export. The report uses it too.

import { detailPanel } from "./detail.js";
import { byKey, download, h, newestOnly, redraw, redrawInPlace } from "./dom.js";
import { counted, decimal, number, support } from "./format.js";
import * as parts from "./parts.js";
import { amend, current, go, itemsetLink, link } from "./route.js";

const PAGE_SIZE = 50;
const ORDERS = {
  rank: "Best first",
  support: "Most baskets",
  score: "Highest score",
  size: "Most items",
  name: "Name",
};
const BADGES = { added: "New", changed: "Changed" };

function query(route) {
  const page = Math.max(Number.parseInt(route.get("page")) || 1, 1);
  const sort = Object.hasOwn(ORDERS, route.get("sort")) ? route.get("sort") : "rank";
  return {
    search: route.get("search") ?? "",
    sort,
    offset: (page - 1) * PAGE_SIZE,
    limit: PAGE_SIZE,
  };
}

function row(itemset, rank, open, change) {
  const unnamed = itemset.names.filter(
    (name) => !` + ${itemset.name} + `.includes(` + ${name} + `),
  );
  return h(
    "a.row",
    { href: itemsetLink(itemset.id), "data-key": itemset.id, "aria-current": open && "true" },
    h("span.rank", {}, number(rank)),
    h(
      "span.title",
      {},
      parts.itemsetName(itemset),
      BADGES[change] && h(`span.badge.${change}`, {}, BADGES[change]),
    ),
    unnamed.length > 0 && h("span.others", {}, unnamed.join(" · ")),
    h(
      "span.measures",
      {},
      h("span", { title: "Score" }, parts.meter(itemset.score), decimal(itemset.score)),
      itemset.support > 0 &&
        h(
          "span",
          { title: "Baskets that hold every item" },
          support(itemset),
          itemset.support === 1 ? " basket" : " baskets",
        ),
    ),
  );
}

function pager({ total, offset }) {
  const page = offset / PAGE_SIZE + 1;
  const last = Math.ceil(total / PAGE_SIZE);
  const step = (label, to) =>
    to >= 1 && to <= last
      ? h("a.button", { href: link({ page: to > 1 && to }), "data-key": label }, label)
      : h("span.button", { "aria-disabled": "true" }, label);
  return (
    last > 1 && [
      step("Previous", page - 1),
      `Page ${number(page)} of ${number(last)}`,
      step("Next", page + 1),
    ]
  );
}

function emptiness({ search }) {
  if (search)
    return parts.notice("No itemset matches", "Try fewer words, or part of an item's name.");
  return parts.notice(
    "No itemsets",
    "No items are yet bought together more often than chance would explain.",
  );
}

function moveWithArrows(event) {
  const item = event.target.closest("li");
  const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[
    event.key
  ];
  if (!next) return;
  event.preventDefault();
  next.firstChild.focus();
}

export function itemsetsView(source) {
  const search = h("input.grow", {
    type: "search",
    maxlength: 200,
    placeholder: "Search itemsets",
    "aria-label": "Search itemsets",
    "aria-keyshortcuts": "/",
    oninput: () => amend({ search: search.value, page: null }),
  });
  const sort = h(
    "select",
    {
      "aria-label": "Order",
      onchange: () => amend({ sort: sort.value !== "rank" && sort.value, page: null }),
    },
    Object.entries(ORDERS).map(([value, label]) => h("option", { value }, label)),
  );
  const exporter = h("button.button", { onclick: exportCsv }, "Export CSV");
  const summary = h("div.summary", { role: "status" });
  const list = h("div.list", { onkeydown: moveWithArrows }, parts.loading());
  const pages = h("nav.pager", { "aria-label": "Pages" });
  const detail = detailPanel(source);
  const toolbar = h("div.toolbar", { role: "search" }, search, sort, exporter);
  const element = h(
    "div.split.bare",
    {},
    h("div.card.ranking", {}, toolbar, summary, list, pages),
    detail.element,
  );

  let drawn = null; // The query whose answer is on the screen.
  let standIn = null; // The itemset shown while the reader has chosen none.
  let chosen = { set: current().get("set"), item: current().get("item") };
  let lastOpened = null;

  async function exportCsv() {
    try {
      const { search, sort } = query(current());
      download("itemsets.csv", await source.csv({ search, sort }));
    } catch (error) {
      redraw(summary, parts.notes([`The export failed: ${error.message}`]));
    }
  }

  function drawList([page, changes], asked) {
    if (!page.itemsets.length && asked.offset)
      return amend({ page: Math.ceil(page.total / PAGE_SIZE) });
    const same = JSON.stringify(asked) === JSON.stringify(drawn);
    if (!same || !standIn) standIn = page.itemsets[0]?.id;
    const open = chosen.set ?? (chosen.item ? null : standIn);
    const rows = page.itemsets.map((itemset, i) =>
      h("li", {}, row(itemset, page.ranks[i], itemset.id === open, changes.get(itemset.id))),
    );
    const found = counted(page.total, "itemset") + (asked.search ? " found" : "");
    redraw(summary, h("p", {}, found), parts.notes(page.notes));
    (same ? redrawInPlace : redraw)(list, rows.length ? h("ol", {}, rows) : emptiness(asked));
    redraw(pages, pager(page));
    if (drawn && asked.offset !== drawn.offset && document.activeElement !== search) {
      scrollTo(0, 0);
      list.querySelector("a")?.focus({ preventScroll: true });
    }
    drawn = asked;
    element.classList.toggle("bare", !open && !chosen.item);
    if (open && !chosen.set) detail.show({ set: open, item: null });
  }

  const showList = newestOnly(
    (asked) => Promise.all([source.itemsets(asked), source.latestChanges()]),
    drawList,
    (error, asked) => {
      if (parts.passing(error) && JSON.stringify(asked) === JSON.stringify(drawn)) return;
      drawn = null;
      redraw(list, parts.trouble(error));
      redraw(summary);
      redraw(pages);
    },
  );

  function show(route) {
    const asked = query(route);
    if (search.value !== asked.search) search.value = asked.search;
    sort.value = asked.sort;

    const before = chosen;
    chosen = { set: route.get("set"), item: route.get("item") };
    const moved = chosen.set !== before.set || chosen.item !== before.item;
    const open = Boolean(chosen.set || chosen.item);
    element.classList.toggle("open", open);
    if (open) {
      lastOpened = standIn = chosen.set ?? lastOpened;
      element.classList.remove("bare");
      detail.show({ ...chosen, focus: moved });
    } else if (moved && lastOpened) {
      byKey(list, lastOpened)?.focus({ preventScroll: true });
    }
    return showList(asked);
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
