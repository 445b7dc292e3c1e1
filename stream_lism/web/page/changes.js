// What the latest snapshots added, changed and retired.

import { h, newestOnly, redraw, redrawInPlace } from "./dom.js";
import { number, time } from "./format.js";
import * as parts from "./parts.js";
import { itemsetLink, link } from "./route.js";

const KINDS = { added: "New", changed: "Changed", retired: "Retired" };

function row({ kind, version, itemset, gained, lost }) {
  const moved = (verb, names) =>
    Object.keys(names).length > 0 &&
    h("small", {}, h("b", {}, verb), ` ${Object.values(names).join(" · ")}`);
  const cells = [
    h(`span.badge.${kind}`, {}, KINDS[kind]),
    h(
      "span.grow",
      {},
      h("b", {}, parts.itemsetName(itemset)),
      moved("Gained", gained),
      moved("Lost", lost),
    ),
  ];
  const key = { "data-key": `${version} ${itemset.id}` };
  return h(
    "li",
    {},
    kind === "retired"
      ? h("div.line", key, cells)
      : h("a.line", { ...key, href: itemsetLink(itemset.id) }, cells),
  );
}

const versionSection = ([version, changes]) =>
  parts.section(
    `Version ${number(version)} · ${time(changes[0].time)}`,
    h("ul.lines", {}, changes.map(row)),
  );

export function changesView(source) {
  const filters = h("nav.actions", { "aria-label": "Kinds of change" });
  const list = h("div.stack", {}, parts.loading());
  const element = h(
    "section.card.padded",
    {},
    h("h2", {}, "What is new, changed and retired"),
    filters,
    list,
  );
  const kindOf = (route) => (Object.hasOwn(KINDS, route.get("kind")) ? route.get("kind") : "");

  function draw({ changes }, route) {
    const filter = ([kind, label]) =>
      h(
        "a.button",
        {
          href: link({ kind }),
          "data-key": label,
          "aria-current": kind === kindOf(route) && "true",
        },
        label,
      );
    redraw(filters, Object.entries({ "": "All", ...KINDS }).map(filter));
    redrawInPlace(
      list,
      [...Map.groupBy(changes, ({ version }) => version)].map(versionSection),
      changes.length
        ? parts.notes(["Only the most recent changes are kept."])
        : parts.notice("Nothing lately", "Changes appear here as snapshots arrive."),
    );
  }

  function fail(error) {
    if (!(parts.passing(error) && list.querySelector("section")))
      redraw(list, parts.trouble(error));
  }

  const load = (route) => source.changes(kindOf(route) ? { kind: kindOf(route) } : {});
  return { element, show: newestOnly(load, draw, fail) };
}
