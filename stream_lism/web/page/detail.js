// The panel beside the list: one itemset, or one item.

import { linkGraph } from "./charts.js";
import { h, redraw } from "./dom.js";
import { counted, decimal, number, percent, times } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { link, toItemset } from "./route.js";
import { slowSections } from "./sections.js";

const MOST_ITEMSETS = 8;

const header = (eyebrow, title) =>
  h(
    "header",
    {},
    link("a.button.back", { set: null, item: null }, { "data-key": "back" }, "← Back to the list"),
    h("p.eyebrow", {}, eyebrow),
    h("h2", { tabindex: -1, "data-key": "title" }, title),
  );

function figures({ reach, shoppers, revenue }, { baskets }) {
  const known = shoppers > 0 && shoppers !== reach;
  return h(
    "dl.figures",
    {},
    parts.figure("Reach", number(reach), `${percent(reach / baskets)} of baskets`),
    known &&
      parts.figure("Shoppers", number(shoppers), `${(reach / shoppers).toFixed(1)} trips each`),
    revenue !== null &&
      parts.figure("Revenue", number(revenue), `${decimal(revenue / reach || 0)} a basket`),
  );
}

/** Under a member's name, its products' names need not repeat it. */
function leadingProducts({ name: own, leading = [] }) {
  const shortened = (name) =>
    `${name}, `.startsWith(`${own}, `) ? name.slice(own.length + 2) : name;
  const products = leading.map((each) => ({ ...each, name: shortened(each.name) }));
  const show = names.namer(products);
  const product = (each) =>
    h(
      "span",
      {},
      each.name ? show(each) : h("span.id", {}, each.item),
      " ",
      h("b", {}, percent(each.share)),
    );
  return products.length > 0 && h("small.leading", {}, products.map(product));
}

function membersTable(itemset) {
  const members = names.members(itemset);
  const show = names.namer(members);
  const rows = members
    .map((member, i) => ({ ...member, attach: itemset.attach[i], leading: itemset.leading[i] }))
    .sort((a, b) => b.attach - a.attach);
  const row = (member) => [
    [names.itemLink(member, show, "member"), leadingProducts(member)],
    member.attach !== undefined && parts.rate(member.attach),
  ];
  const least = members.length > 5 ? "three" : "two";
  return parts.section(
    counted(members.length, "item"),
    `A basket counts when it holds ${least} of them. Each rate is a share of those baskets.`,
    h(
      "div.members",
      {},
      parts.table(
        [itemset.leading?.length ? "Item, and its leading products" : "Item", "Attach rate"],
        rows.map(row),
      ),
    ),
  );
}

function alsoTable({ also = [] }) {
  const show = names.namer(also);
  const row = (other) => [
    names.itemLink(other, show, "also"),
    percent(other.share),
    times(other.lift),
  ];
  return (
    also.length > 0 &&
    parts.section(
      "Also in these baskets",
      null,
      parts.table(["Item", "Attach rate", "Against usual"], also.map(row)),
    )
  );
}

function itemsetTop([{ itemset, rank }, snapshot]) {
  return [
    header([`No. ${number(rank)}`, parts.kindBadges(itemset)], names.title(itemset)),
    figures(itemset, snapshot),
    membersTable(itemset),
  ];
}

function itemsetEnd({ itemset, links }, live) {
  const members = names.members(itemset);
  const show = names.namer(members);
  const [a, b] = itemset.weakest_pair.items;
  const weakest = members.filter(({ item }) => item === a || item === b).map((each) => show(each));
  const cart = itemset.items.slice(0, members.length > 2 ? 2 : 1);
  return [
    alsoTable(itemset),
    members.length > 2 &&
      parts.section(
        "How they connect",
        "The leading items, each with its two strongest links. A heavier line is a stronger link.",
        linkGraph(members, links, (member) => names.itemLink(member, show, "node")),
      ),
    live && h("p.actions", {}, parts.action("Start a cart from it", { view: "cart", cart })),
    parts.disclosure(
      "Details",
      parts.facts([
        ["Id", itemset.id],
        ["Score", decimal(itemset.score)],
        ["Baskets with every item", (itemset.estimated ? "≈ " : "") + number(itemset.support)],
        ["Linked pairs", `${links.length} of ${(members.length * (members.length - 1)) / 2}`],
        ["Weakest pair", names.joined(weakest)],
        ["Its consistency", decimal(itemset.weakest_pair.consistency)],
      ]),
    ),
  ];
}

function itemView([{ items }, related, substitutes, page], live) {
  const [{ item, name }] = items;
  const show = names.namer([...items, ...related.neighbours, ...substitutes.neighbours]);
  const tableOf = ({ neighbours, notes }, key, headers, cells, none) =>
    neighbours.length
      ? parts.table(
          headers,
          neighbours.map((other) => [names.itemLink(other, show, key), ...cells(other)]),
        )
      : [
          h("p.note", {}, none),
          notes.length > 0 && parts.disclosure(`Why no ${key}`, parts.notes(notes)),
        ];
  const line = (itemset) =>
    h(
      "li",
      {},
      link(
        "a.line",
        toItemset(itemset.id),
        { "data-key": `set ${itemset.id}` },
        h("span.grow", {}, names.title(itemset)),
        h("span.number", {}, counted(itemset.reach, "basket")),
      ),
    );
  const everyItemset = { holding: item, item: null, search: null, kind: null, page: null };
  const shoppersKnown = substitutes.neighbours.some(({ shoppers }) => shoppers);
  return [
    header(["Item", item !== name && h("span.id", {}, names.text(item))], names.text(name)),
    parts.section(
      "Bought with",
      null,
      tableOf(
        related,
        "partners",
        ["Item", "Attach rate", "Against usual"],
        (other) => (other.lift === null ? ["", ""] : [parts.rate(other.attach), times(other.lift)]),
        "Nothing stands out.",
      ),
    ),
    parts.section(
      "Part of",
      !page.total && "No mission or range.",
      h("ul.lines", {}, page.itemsets.map(line)),
      page.total > MOST_ITEMSETS && parts.action(`List all ${number(page.total)}`, everyItemset),
    ),
    parts.section(
      "Substitutes",
      null,
      tableOf(
        substitutes,
        "substitutes",
        ["Item", ...(shoppersKnown ? ["Its shoppers who buy this too"] : [])],
        (other) => (shoppersKnown ? [other.share !== null && parts.rate(other.share)] : []),
        "None can be trusted.",
      ),
    ),
    live &&
      h(
        "p.actions",
        {},
        parts.action("Start a cart from it", { view: "cart", cart: item }),
        parts.action("Ask about a pair", { view: "pair", a: item, b: null }),
      ),
  ];
}

/** `show({set, by})` or `show({item})` fills the panel. With `focus` the keyboard moves there. */
export function detailPanel(source) {
  const loadItem = (item) =>
    Promise.all([
      source.ask("names", {}, { items: [item] }),
      source.ask("related", { item }),
      source.ask("substitutes", { item }),
      source.ask("itemsets", { item, limit: MOST_ITEMSETS }),
    ]);
  const loadItemset = (id) => Promise.all([source.ask("itemset", { id }), source.snapshot()]);
  const retired = h(
    "p.alert",
    { role: "status", hidden: true },
    "This mission has been retired, or replaced.",
  );
  const top = parts.panel(
    "div.stack",
    ({ set, item }) => (set ? loadItemset(set) : loadItem(item)),
    draw,
    { fail },
  );
  const slow = slowSections(source);
  const end = h("div.stack");
  const rest = h("div.stack", { hidden: true }, slow.elements, end);
  const element = h("aside.card.detail", { "aria-label": "Details" }, retired, top.element, rest);
  let itemset = null;
  let shown = null;
  let wantsFocus = false;

  function draw(loaded, { set }) {
    itemset = set && loaded[0].itemset;
    [retired.hidden, rest.hidden] = [true, !set];
    if (!set) return itemView(loaded, source.live);
    redraw(end, itemsetEnd(loaded[0], source.live));
    return itemsetTop(loaded);
  }

  function fail(error, same) {
    const gone = error.code === "not_found";
    retired.hidden = !(gone && same && itemset);
    if (!retired.hidden) return undefined;
    [itemset, rest.hidden] = [null, true];
    return gone
      ? [
          header("", "No such mission"),
          parts.notes(["It may have been retired since the link was made."]),
        ]
      : [header("", "Not available"), parts.trouble(error)];
  }

  async function show({ set, item, by }, focus) {
    const key = (shown = { name: JSON.stringify([set, item]), was: shown?.name });
    if (key.name !== key.was) element.scrollTop = 0;
    wantsFocus ||= focus;
    await top.show(set ? { set } : { item });
    if (key !== shown) return;
    if (wantsFocus) element.querySelector("h2")?.focus({ preventScroll: true });
    wantsFocus = false;
    if (itemset && retired.hidden) await slow.show(itemset.id, by);
  }

  return { element, show };
}
