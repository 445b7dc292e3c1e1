// The live page: its tabs, and keeping them current.

import { api } from "./api.js";
import { cartView } from "./cart.js";
import { changesView } from "./changes.js";
import { h, redraw } from "./dom.js";
import { healthStrip } from "./health.js";
import { itemsetsView } from "./itemsets.js";
import { pairView } from "./pair.js";
import { current, link, onRoute } from "./route.js";
import { follow } from "./stream.js";
import { takeTokenFromAddress, tokenForm } from "./token.js";

const POLL_MILLISECONDS = 2000;

takeTokenFromAddress();
addEventListener("hashchange", () => takeTokenFromAddress() && location.reload());

const views = [
  { name: null, label: "Itemsets", ...itemsetsView(api) },
  { name: "changes", label: "Changes", ...changesView(api) },
  { name: "cart", label: "Cart", ...cartView(api) },
  { name: "pair", label: "Why not this pair?", ...pairView(api) },
];
const tabs = h("nav.tabs", { "aria-label": "Views" });
const health = healthStrip();
const stage = h("div");
const main = document.querySelector("main");
document.querySelector(".bar").append(tabs, health.light);
main.replaceChildren(health.element, stage);

const activeView = () => views.find(({ name }) => name === current().get("view")) ?? views[0];

function show() {
  const active = activeView();
  const tab = ({ name, label }) =>
    h(
      "a",
      {
        href: link({ view: name }),
        "data-key": label,
        "aria-current": name === active.name && "page",
      },
      label,
    );
  redraw(tabs, views.map(tab));
  if (stage.firstChild !== active.element) {
    stage.replaceChildren(active.element);
    scrollTo(0, 0);
  }
  document.title = `${active.label} · stream-lism`;
  active.show(current());
}

function refresh() {
  api.forget();
  show();
}

let lastSeen;

/** Also notices a snapshot or a recovery that the stream missed, as behind a buffering proxy. */
async function checkHealth() {
  let seen;
  let behind = false;
  try {
    const status = await api.status();
    behind = api.missedOne();
    health.show(status);
    seen = JSON.stringify(status.snapshot);
  } catch (error) {
    health.fail(error);
    seen = error.code;
  }
  if (seen === "unauthorized" && seen !== lastSeen) main.replaceChildren(tokenForm());
  else if (behind || (lastSeen !== undefined && seen !== lastSeen)) refresh();
  else if (activeView().followsFeed) show();
  lastSeen = seen;
}

onRoute(show);
show();
follow(() => {
  refresh();
  checkHealth();
});
while (lastSeen !== "unauthorized") {
  if (!document.hidden) await checkHealth();
  await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
}
