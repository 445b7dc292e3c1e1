// A cart to fill, and what would complete it.

import { h, redraw } from "./dom.js";
import { counted, sentence } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { knownItems, picker } from "./picker.js";
import { current, go, link, toItemset } from "./route.js";

const held = () => [
  ...new Set(
    current()
      .getAll("cart")
      .filter((item) => item.trim()),
  ),
];

/** The first click moves the rows, so the second of a double click would hit another product. */
function ignoreRepeatedClick(event) {
  if (event.detail < 2 || event.target.matches("input")) return;
  event.preventDefault();
  event.stopPropagation();
}

export function cartView(source) {
  const box = picker(source, "Add an item", add);
  const contents = h("div");
  const suggestions = parts.panel("div", load, draw);
  const element = h(
    "div.split.asking",
    {},
    h("section.card.padded", {}, h("h2", {}, "Cart"), box.element, contents),
    h(
      "section.card.padded",
      { "aria-live": "polite" },
      h("h2", {}, "What would complete it"),
      suggestions.element,
    ),
  );
  element.addEventListener("click", ignoreRepeatedClick, { capture: true });
  let suggested = [];

  function add(item) {
    go({ cart: [...new Set([...held(), item])] });
  }

  function keep(items) {
    go({ cart: items });
    box.input.focus({ preventScroll: true });
  }

  const namer = () => names.namer([...held().map(knownItems.get), ...suggested]);
  const button = (text, { item, name }, onclick) =>
    h("button.button", { "aria-label": `${text} ${name}`, "data-key": item, onclick }, text);

  function drawCart() {
    const [cart, show] = [held().map(knownItems.get), namer()];
    const line = (row) =>
      h(
        "li.line",
        {},
        h("span.grow", {}, show(row)),
        button("Remove", row, () => keep(held().filter((other) => other !== row.item))),
      );
    const footer = h(
      "p.line",
      {},
      h("span.grow.quiet", {}, counted(cart.length, "item")),
      h("button.button", { onclick: () => keep([]) }, "Empty the cart"),
    );
    const empty = parts.notice("The cart is empty", "Search for an item, or add a suggestion.");
    redraw(contents, cart.length ? [h("ul.lines.held", {}, cart.map(line)), footer] : empty);
  }

  async function load(cart) {
    const [answer] = await Promise.all([
      source.ask("suggest", {}, { cart }),
      knownItems.learn(source, cart),
    ]);
    return answer;
  }

  function draw(answer) {
    suggested = knownItems.note(answer.suggestions);
    const [best, show] = [Math.max(...suggested.map(({ score }) => score)), namer()];
    const reason = ({ item, itemset, reason: text }) =>
      itemset
        ? link("a", toItemset(itemset), { "data-key": `why ${item}` }, sentence(text))
        : sentence(text);
    const line = (row) =>
      h(
        "li.line",
        {},
        h("span.grow", {}, h("b", {}, show(row)), h("small", {}, reason(row))),
        !row.fallback && parts.meter(row.score, best),
        button("Add", row, (event) => {
          add(row.item);
          // The button is about to vanish: a keyboard user carries on from the box.
          if (event.detail === 0) box.input.focus();
        }),
      );
    return [
      parts.notes(answer.notes),
      suggested.length
        ? h("ol.lines.suggestions", {}, suggested.map(line))
        : parts.notice("Nothing to suggest"),
    ];
  }

  async function show() {
    if (held().every(knownItems.has)) drawCart();
    await suggestions.show(held());
    drawCart();
  }

  return { element, show };
}
