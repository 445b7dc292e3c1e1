// The live page: its tabs, and keeping them current.

import { api } from "./api.js";
import { cartView } from "./cart.js";
import { changesView } from "./changes.js";
import { frame } from "./frame.js";
import { healthStrip } from "./health.js";
import { itemsetsView } from "./itemsets.js";
import { pairView } from "./pair.js";
import { amend, current, onRoute } from "./route.js";
import { takeTokenFromAddress, tokenForm } from "./token.js";
import { trendsView } from "./trends.js";

const POLL_MILLISECONDS = 2000;
// However costly its view, an open page keeps the server busy for at most a fifth of the time.
const REST_PER_WORK = 4;
// An address with one of these already means something at the published level.
const OF_A_LEVEL = ["level", "in", "set", "item", "holding", "cart", "a", "b"];

takeTokenFromAddress();
onRoute(() => takeTokenFromAddress() && location.reload());

const health = healthStrip();
const views = [
  { name: null, label: "Missions", ...itemsetsView(api) },
  { name: "trends", label: "Trends", ...trendsView(api) },
  { name: "changes", label: "Changes", ...changesView(api) },
  { name: "cart", label: "Cart", ...cartView(api) },
  { name: "pair", label: "Pairs", ...pairView(api) },
];
const show = frame(api, views, { above: health.banner });
document.querySelector(".bar").append(health.light);

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let status = null;
let locked = false;
let opened = false;

async function checkHealth() {
  try {
    health.show((status = await api.status()));
  } catch (error) {
    status = null;
    locked = error.code === "unauthorized";
    if (!locked) return health.fail(error);
    document.querySelector("main").replaceChildren(tokenForm());
    health.light.remove();
  }
}

/** Moves to the level that has the missions, once there are results to tell which that is. */
async function openOnMissions() {
  const free = () => !OF_A_LEVEL.some((field) => current().has(field));
  const level = free() && (await api.ask("choices")).mission_level.join();
  opened = true;
  if (level && free()) amend({ level });
}

/** The views tell of their own failures, and the light of the service's. */
async function update() {
  if (!opened) await openOnMissions().catch(() => {});
  else if (status) await api.refresh(status).catch(() => {});
  await show();
}

async function repeat(work, restPerWork) {
  for (let first = true; !locked; first = false) {
    const start = performance.now();
    if (first || !document.hidden) await work();
    await sleep(Math.max(POLL_MILLISECONDS, first ? 0 : restPerWork * (performance.now() - start)));
  }
}

repeat(checkHealth, 0);
repeat(update, REST_PER_WORK);
