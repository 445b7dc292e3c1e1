// The panel beside the list: one itemset, or one item.

import { h, newestOnly, redraw } from "./dom.js";
import { counted, decimal, number, support } from "./format.js";
import { graph, MOST_NODES } from "./graph.js";
import * as parts from "./parts.js";
import { itemsetLink, link } from "./route.js";

const MOST_ITEMSETS = 20;

const heading = (kind, title) =>
  h(
    "header",
    {},
    h(
      "a.button.back",
      { href: link({ set: null, item: null }), "data-key": "back" },
      "← All itemsets",
    ),
    h("p.eyebrow", {}, kind),
    h("h2", { tabindex: -1, "data-key": "title" }, title),
  );

const action = (label, changes) => h("a.button", { href: link(changes), "data-key": label }, label);

function itemsetPanel({ itemset, rank, links }, live) {
  const members = parts.members(itemset);
  const [a, b] = itemset.weakest_pair.items;
  const nameOf = (item) => h("b", {}, itemset.names[itemset.items.indexOf(item)]);
  const weakest = itemset.weakest_pair.consistency;
  const pairs = (members.length * (members.length - 1)) / 2;
  return [
    heading(`Itemset ${number(rank)}`, parts.itemsetName(itemset)),
    h(
      "dl.figures",
      {},
      parts.figure("Items", members.length),
      parts.figure("Score", decimal(itemset.score), "What the list is ranked by"),
      parts.figure(
        "Links",
        `${number(links.length)} of ${number(pairs)}`,
        "Pairs of its items that go together",
      ),
      parts.figure("Bought whole", support(itemset), "Support: the baskets that hold every item"),
    ),
    !itemset.support &&
      !itemset.estimated &&
      parts.notes(["No one basket holds it all: shoppers buy it a few items at a time."]),
    graph(members, links),
    members.length > MOST_NODES &&
      parts.section(
        "Also in this itemset",
        h("p.chips", {}, members.slice(MOST_NODES).map(parts.itemChip)),
      ),
    members.length > 2 &&
      parts.section(
        "Weakest pair",
        h(
          "p",
          {},
          nameOf(a),
          " and ",
          nameOf(b),
          weakest > 0 ? `, at ${decimal(weakest)}.` : " are not linked.",
        ),
      ),
    live &&
      h(
        "p.actions",
        {},
        action("Start a cart from it", {
          view: "cart",
          cart: itemset.items.slice(0, members.length > 2 ? 2 : 1),
        }),
        action(members.length > 2 ? "Explain the weakest pair" : "Explain this pair", {
          view: "pair",
          a,
          b,
        }),
      ),
  ];
}

function itemPanel([[{ item, name }], related, substitutes, page], live) {
  const { neighbours } = related;
  const spokes = neighbours.map((other) => ({
    items: [item, other.item],
    consistency: other.score,
  }));
  const row = (itemset) =>
    h(
      "a.line",
      { href: itemsetLink(itemset.id), "data-key": `set ${itemset.id}` },
      h("span.grow", {}, parts.itemsetName(itemset)),
      h("span.number", {}, counted(itemset.items.length, "item")),
    );
  const none = (lines, otherwise) => parts.notes(lines.length ? lines : [otherwise]);
  return [
    heading(item === name ? "Item" : `Item ${item}`, name),
    parts.section(
      "Bought with",
      neighbours.length
        ? graph(neighbours, spokes, { item, name })
        : none(related.notes, "Nothing stands out."),
    ),
    parts.section(
      `In ${counted(page.total, "itemset")}`,
      h(
        "ul.lines",
        {},
        page.itemsets.map((itemset) => h("li", {}, row(itemset))),
      ),
      page.total > MOST_ITEMSETS && parts.notes([`These are the first ${MOST_ITEMSETS}.`]),
    ),
    parts.section(
      "Substitutes",
      substitutes.neighbours.length
        ? parts.neighbourList(substitutes.neighbours, "substitute")
        : none(substitutes.notes, "None found."),
    ),
    live &&
      h(
        "p.actions",
        {},
        action("Start a cart from it", { view: "cart", cart: item }),
        action("Ask about a pair", { view: "pair", a: item, b: null }),
      ),
  ];
}

/** `show({set})` or `show({item})` fills the panel. `focus` moves the keyboard there too. */
export function detailPanel(source) {
  const element = h("aside.card.detail", { "aria-label": "Details" }, parts.loading());
  let shown = null;
  const subject = ({ set, item }) => JSON.stringify([set, item]);

  async function load({ set, item }) {
    if (set) return itemsetPanel(await source.itemset(set), source.live);
    const asked = [
      source.named([item]),
      source.related(item),
      source.substitutes(item),
      source.itemsets({ item, limit: MOST_ITEMSETS }),
    ];
    return itemPanel(await Promise.all(asked), source.live);
  }

  function draw(content, wanted) {
    redraw(element, content);
    if (subject(wanted) !== shown) element.scrollTop = 0;
    if (wanted.focus) element.querySelector("h2").focus({ preventScroll: true });
    shown = subject(wanted);
  }

  function fail(error, wanted) {
    const gone = error.code === "not_found";
    if (subject(wanted) === shown && parts.passing(error)) return;
    if (subject(wanted) === shown && gone) {
      if (!element.querySelector(".retired")) {
        element.firstChild.after(
          h("p.note.retired", { role: "status" }, "This itemset has been retired."),
        );
      }
      return;
    }
    const why = gone
      ? parts.notice("It may have been retired since the link was made.")
      : parts.trouble(error);
    draw([heading("Details", gone ? "No such itemset" : "Not available"), why], wanted);
    shown = null;
  }

  return { element, show: newestOnly(load, draw, fail) };
}
