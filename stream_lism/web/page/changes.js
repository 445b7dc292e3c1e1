// What the latest snapshots added, changed and retired.

import { h, redraw, redrawInPlace } from "./dom.js";
import { number, time } from "./format.js";
import * as names from "./names.js";
import * as parts from "./parts.js";
import { link, toItemset } from "./route.js";

const KINDS = { added: "New", changed: "Changed", retired: "Retired" };
// Changes are kept for what the worker publishes, which is not narrowed any further.
const published = ({ level }) => ({ level: level?.join(), where: null, from: null, to: null });

function row({ kind, version, itemset, gained, lost }, scope) {
  const moved = (verb, members) =>
    Object.keys(members).length > 0 &&
    h(
      "small",
      {},
      h("b", {}, `${verb} `),
      Object.values(members).map((name, i) => [i > 0 && " · ", names.text(name)]),
    );
  const cells = [
    parts.badge(kind, KINDS[kind]),
    h(
      "span.grow",
      {},
      h("span.title", {}, names.title(itemset)),
      moved("Gained", gained),
      moved("Lost", lost),
    ),
    h("span.number", {}, `${number(itemset.reach)} baskets`),
  ];
  const key = { "data-key": `${version} ${itemset.id}` };
  const target = { ...toItemset(itemset.id), ...published(scope), kind: null };
  return h(
    "li",
    {},
    kind === "retired" ? h("div.line", key, cells) : link("a.line", target, key, cells),
  );
}

function draw({ changes, scope }) {
  const update = (rows) =>
    parts.section(
      time(rows[0].time),
      null,
      h(
        "ul.lines",
        {},
        rows.map((each) => row(each, scope)),
      ),
    );
  return changes.length
    ? [...Map.groupBy(changes, ({ version }) => version).values()].map(update)
    : parts.notice("Nothing lately", "Changes appear here as the results are updated.");
}

export function changesView(source) {
  const filters = h("div");
  const list = parts.panel("div.stack", (kind) => source.ask("changes", { kind }), draw, {
    paint: redrawInPlace,
  });
  const remark =
    "The latest updates to the list that the service keeps current. A choice of store or dates does not narrow them.";
  const element = h(
    "section.card.padded.changes",
    {},
    h(
      "div.heading-row",
      {},
      h("header", {}, h("h2", {}, "What is new, changed and retired"), h("p.note", {}, remark)),
      filters,
    ),
    list.element,
  );

  function show(route) {
    const kind = Object.hasOwn(KINDS, route.get("kind")) ? route.get("kind") : "";
    redraw(
      filters,
      parts.switcher("Kinds of change", "kind", Object.entries({ "": "All", ...KINDS }), kind),
    );
    return list.show(kind);
  }

  return { element, show };
}
