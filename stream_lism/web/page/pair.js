// Why two items are linked, or the stage that dropped them.

import { h, newestOnly, redraw } from "./dom.js";
import { decimal, number } from "./format.js";
import * as parts from "./parts.js";
import { picker } from "./picker.js";
import { go } from "./route.js";

const amount = (value) =>
  value < 10 && !Number.isInteger(value) ? value.toFixed(1) : number(value);

function explanation(told) {
  const share = (i) => (told.occurrences[i] ? Math.min(told.count / told.occurrences[i], 1) : 0);
  const item = (name, i) =>
    h(
      "li.line",
      {},
      h(
        "span.grow",
        {},
        name,
        h("small", {}, `In ${amount(told.occurrences[i])} of ${number(told.baskets)} baskets`),
      ),
      parts.meter(share(i)),
      h("span.number", {}, `${number(100 * share(i))}%`),
    );
  const consistencies = [told.consistency_before, ...(told.kept ? [told.consistency_after] : [])];
  return [
    h(
      told.kept ? "p.verdict.linked" : "p.verdict",
      {},
      h("strong", {}, told.kept ? "Linked" : "Not linked"),
      told.verdict,
    ),
    h(
      "dl.figures",
      {},
      parts.figure("Together", amount(told.count), "Baskets that hold both"),
      parts.figure(
        "By chance",
        amount(told.expected),
        "Baskets that would hold both if they were unrelated",
      ),
      parts.figure(
        "Times chance",
        `${decimal(told.lift)}×`,
        "Together, over what chance predicts. Unlike a rule's lift, it allows for basket size",
      ),
      parts.figure(
        "Consistency",
        consistencies.map(decimal).join(" → "),
        `By ${told.measure}: before denoising, then after`,
      ),
    ),
    parts.section(
      "How many of each item's baskets hold the other",
      h("ul.lines", {}, told.names.map(item)),
    ),
  ];
}

export function pairView(source) {
  const sides = Object.entries({ a: "First item", b: "Second item" }).map(([field, label]) => {
    const box = picker(source, label, (item) => go({ [field]: item }));
    const chosen = h("p.chips");
    return { field, chosen, element: h("div", {}, box.element, chosen) };
  });
  const answer = h("div.stack", { "aria-live": "polite" });
  const element = h(
    "section.card.padded",
    {},
    h("h2", {}, "Why not this pair?"),
    h(
      "div.pair",
      {},
      sides.map((side) => side.element),
    ),
    answer,
  );

  let asked = null;

  async function load(route) {
    const items = sides.map(({ field }) => route.get(field));
    if (JSON.stringify(items) !== asked && items.every(Boolean)) redraw(answer, parts.loading());
    asked = JSON.stringify(items);
    if (items.every(Boolean)) {
      const told = await source.explain(...items);
      return { told, named: told.items.map((item, i) => ({ item, name: told.names[i] })) };
    }
    return {
      named: await Promise.all(items.map(async (item) => item && (await source.named([item]))[0])),
    };
  }

  function draw({ told, named }) {
    sides.forEach(({ chosen }, i) => redraw(chosen, named[i] && parts.itemChip(named[i])));
    const invitation = parts.notice(
      "Choose two items",
      "See whether they are linked and, if not, which test they failed.",
    );
    redraw(answer, told ? explanation(told) : invitation);
  }

  return { element, show: newestOnly(load, draw, (error) => redraw(answer, parts.trouble(error))) };
}
