// A cart to fill, and what would complete it.

import { h, newestOnly, redraw } from "./dom.js";
import { counted, sentence } from "./format.js";
import * as parts from "./parts.js";
import { picker } from "./picker.js";
import { current, go, itemsetLink } from "./route.js";

const held = () => [...new Set(current().getAll("cart"))];

export function cartView(source) {
  const box = picker(source, "Add an item", add);
  const contents = h("div");
  const suggestions = h("div", { "aria-live": "polite" }, parts.loading());
  const element = h(
    "div.split.cart",
    {},
    h("section.card.padded", {}, h("h2", {}, "Cart"), box.element, contents),
    h("section.card.padded", {}, h("h2", {}, "What would complete it"), suggestions),
  );

  function add(item) {
    go({ cart: [...new Set([...held(), item])] });
  }

  function keep(items) {
    go({ cart: items });
    box.input.focus({ preventScroll: true });
  }

  const button = (text, label, item, onclick) =>
    h("button.button", { "aria-label": label, "data-key": item, onclick }, text);

  function drawCart(cart) {
    const line = ({ item, name }) =>
      h(
        "li.line",
        {},
        h("span.grow", {}, name),
        button("Remove", `Remove ${name}`, item, () =>
          keep(held().filter((other) => other !== item)),
        ),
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

  function draw([cart, answer]) {
    const best = Math.max(...answer.suggestions.map(({ score }) => score));
    const line = ({ item, name, score, reason, itemset, fallback }) =>
      h(
        "li.line",
        {},
        h(
          "span.grow",
          {},
          h("b", {}, name),
          h(
            "small",
            {},
            itemset
              ? h("a", { href: itemsetLink(itemset), "data-key": `why ${item}` }, sentence(reason))
              : sentence(reason),
          ),
        ),
        !fallback && parts.meter(score, best),
        button("Add", `Add ${name}`, item, (event) => {
          add(item);
          // The button is about to vanish: a keyboard user carries on from the box.
          if (event.detail === 0) box.input.focus();
        }),
      );
    drawCart(cart);
    redraw(
      suggestions,
      parts.notes(answer.notes),
      answer.suggestions.length
        ? h("ol.lines.suggestions", {}, answer.suggestions.map(line))
        : parts.notice("Nothing to suggest"),
    );
  }

  function fail(error) {
    drawCart(held().map((item) => ({ item, name: item })));
    redraw(suggestions, parts.trouble(error));
  }

  const load = () => Promise.all([source.named(held()), source.suggest(held())]);
  // The suggestions are refitted after each snapshot, at their own pace.
  return { element, show: newestOnly(load, draw, fail), followsFeed: true };
}
