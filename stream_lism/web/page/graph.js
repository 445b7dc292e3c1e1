// Items on a ring, joined by lines as heavy as their consistency.

import { h, svg } from "./dom.js";
import { decimal } from "./format.js";
import { itemLink } from "./route.js";

export const MOST_NODES = 16;
const SPARSE_LINKS = 25; // With more, all lines get thinner, or they would merge into a blot.
const RADIUS = 20; // In percent of the width. The rest is for labels.

/** Places in percent. Rows are evenly spaced down each side, so labels never collide. */
function ring(count) {
  const onRight = Math.ceil(count / 2);
  return Array.from({ length: count }, (_, i) => {
    const right = i < onRight;
    const rows = right ? onRight : count - onRight;
    const y = ((right ? i : count - 1 - i) + 0.5) / rows;
    const reach = RADIUS * Math.sqrt(1 - (2 * y - 1) ** 2);
    return { x: 50 + (right ? reach : -reach), y: 100 * y, side: right ? "right" : "left" };
  });
}

function line(from, to, consistency, [weakest, strongest]) {
  const weight = strongest > weakest ? (consistency - weakest) / (strongest - weakest) : 0.5;
  const ends = { x1: `${from.x}%`, y1: `${from.y}%`, x2: `${to.x}%`, y2: `${to.y}%` };
  const title = svg("title", {}, `${from.name} and ${to.name}: ${decimal(consistency)}`);
  return svg("line", { ...ends, "--weight": weight.toFixed(3) }, title);
}

function legend([weakest, strongest]) {
  const key = (weight, value) => h("span.key", { "--weight": weight }, decimal(value));
  const keys = strongest > weakest ? [key(0, weakest), key(1, strongest)] : key(0.5, strongest);
  return h("figcaption", {}, "Consistency", keys);
}

/** `nodes` are `{item, name}`; `links` are the API's; `hub` is an item to put in the middle. */
export function graph(nodes, links, hub) {
  const spots = ring(Math.min(nodes.length, MOST_NODES)).map((spot, i) => ({
    ...nodes[i],
    ...spot,
  }));
  const places = new Map(spots.map((spot) => [spot.item, spot]));
  if (hub) places.set(hub.item, { ...hub, x: 50, y: 50 });

  const shown = links
    .filter(({ items, consistency }) => consistency > 0 && items.every((item) => places.has(item)))
    .sort((a, b) => a.consistency - b.consistency);
  const range = [shown.at(0)?.consistency, shown.at(-1)?.consistency];
  const lines = shown.map(({ items: [a, b], consistency }) =>
    line(places.get(a), places.get(b), consistency, range),
  );
  const highlight = (item) => () =>
    lines.forEach((each, i) =>
      each.classList.toggle("faded", item !== null && !shown[i].items.includes(item)),
    );
  const node = ({ item, name, x, y, side }) =>
    h(
      `a.node.${side}`,
      {
        href: itemLink(item),
        title: name,
        "data-key": `node ${item}`,
        "--x": `${x}%`,
        "--y": `${y}%`,
        onpointerenter: highlight(item),
        onfocus: highlight(item),
        onpointerleave: highlight(null),
        onblur: highlight(null),
      },
      h("span", {}, name),
    );

  return h(
    "figure.graph",
    { "--ink-share": Math.min(Math.sqrt(SPARSE_LINKS / shown.length), 1).toFixed(2) },
    h(
      "div.plot",
      { "--rows": Math.ceil(spots.length / 2) },
      svg("svg", { "aria-hidden": "true" }, lines),
      hub && h("span.hub", { title: hub.name }),
      spots.map(node),
    ),
    shown.length > 0 && legend(range),
  );
}
