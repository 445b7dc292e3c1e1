// Whether two items go together, and if not, why.

import { h, redraw } from "./dom.js";
import { amount, counted, decimal, times } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { knownItems, picker } from "./picker.js";
import { current, go } from "./route.js";

const SIDES = { a: "First item", b: "Second item" };
const WEAK = "They meet more often than by chance, but too seldom to count as a pair.";

/** The outcome in a shop's words. The method's own account is the explanation's `verdict`. */
function outcome({ kept, stage, count, lift, verdict }) {
  if (kept && count > 0)
    return ["They go together", `They meet ${times(lift)} as often as chance would have it.`];
  if (kept)
    return [
      "They no longer go together",
      "They did at the last update, but no current basket holds both.",
    ];
  const reasons = {
    count: count ? "Too few baskets hold both." : "No basket that counts here holds both.",
    lift: "They meet less than twice as often as chance would have it.",
    evidence: "Too few baskets or shoppers hold both to rule out luck.",
    consistency: WEAK,
    denoising: WEAK,
    pending: "They now meet often enough, and should be linked at the next update.",
  };
  return [stage === "pending" ? "Not linked yet" : "No clear link", reasons[stage] ?? verdict];
}

const leftOut = ({ count, left_out, count_ever }) =>
  [
    left_out > 0 &&
      `Of these baskets, ${amount(left_out)} are so large that they count as restocking, and are not weighed.`,
    count_ever > count + 0.5 &&
      `Over all dates and stores, they are together in ${counted(count_ever, "basket")}.`,
  ].filter(Boolean);

function explanation(told) {
  const items = knownItems.note(names.members(told));
  const show = names.namer(items);
  const [title, reason] = outcome(told);
  const row = (item, i) => {
    const share = told.occurrences[i] ? Math.min(told.count / told.occurrences[i], 1) : 0;
    return [names.itemLink(item, show, "side"), amount(told.occurrences[i]), parts.rate(share)];
  };
  return [
    h(
      told.kept && told.count > 0 ? "p.verdict.linked" : "p.verdict",
      {},
      h("strong", {}, title),
      reason,
    ),
    h(
      "dl.figures",
      {},
      parts.figure(
        "Together",
        amount(told.count),
        told.shoppers ? `baskets, of ${counted(told.shoppers, "shopper")}` : "baskets",
      ),
      parts.figure("By chance", amount(told.expected), "if they were unrelated"),
      parts.figure("Against chance", times(told.lift), "allowing for basket size"),
    ),
    parts.table(["Item", "Its baskets", "That hold the other"], items.map(row)),
    parts.notes(leftOut(told)),
    parts.disclosure(
      "Details",
      h("p.note", {}, told.verdict),
      parts.facts([
        ["Measure", told.measure],
        ["Consistency before denoising", decimal(told.consistency_before)],
        ["Consistency after", decimal(told.consistency_after)],
      ]),
    ),
  ];
}

export function pairView(source) {
  const sides = Object.entries(SIDES).map(([field, label]) => {
    const box = picker(source, label, (item) => go({ [field]: item }));
    const chosen = h("p.chips");
    return { field, chosen, element: h("div.side", {}, box.element, chosen) };
  });
  const invitation = () =>
    parts.notice("Choose two items", "See whether they go together and, if not, why.");
  const answer = parts.panel(
    "div.stack",
    async ([a, b]) =>
      a && b ? source.ask("explain", { a, b }) : knownItems.learn(source, [a ?? b].filter(Boolean)),
    (told) => (told ? explanation(told) : invitation()),
  );
  const element = h(
    "div.split.asking",
    {},
    h(
      "section.card.padded",
      {},
      h("h2", {}, "Do these two go together?"),
      sides.map((side) => side.element),
    ),
    h("section.card.padded.answer", { "aria-live": "polite" }, answer.element),
  );
  const asked = () => sides.map(({ field }) => current().get(field));

  async function show() {
    await answer.show(asked());
    const items = asked().map((item) => item && knownItems.get(item));
    const named = names.namer(items.filter(Boolean));
    sides.forEach(({ chosen }, i) =>
      redraw(chosen, items[i] && h("span.chip", {}, named(items[i]))),
    );
  }

  return { element, show };
}
