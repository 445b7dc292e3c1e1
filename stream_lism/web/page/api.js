// The live page's source of answers: the HTTP API. Addresses are relative, for proxies.

import { token } from "./token.js";

const MOST_REMEMBERED = 200;
const remembered = new Map();
let missed = false;

const failure = (code, message) => Object.assign(new Error(message), { code });

export async function request(
  path,
  { query = {}, body, signal = AbortSignal.timeout(30_000) } = {},
) {
  const headers = { "Content-Type": "application/json" };
  if (token()) headers.Authorization = `Bearer ${token().replace(/[^ -~]/g, "?")}`;
  let response;
  try {
    const method = body ? "POST" : "GET";
    response = await fetch(`api/${path}?${new URLSearchParams(query)}`, {
      method,
      headers,
      signal,
      body: JSON.stringify(body),
    });
  } catch {
    throw failure("offline", "The page keeps trying, and carries on when the server is back.");
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const otherwise = response.status >= 502 ? "offline" : "failed";
  throw failure(
    problem.error ?? otherwise,
    problem.message ?? `The server answered ${response.status}.`,
  );
}

async function json(path, options) {
  try {
    return await (await request(path, options)).json();
  } catch (error) {
    missed ||= error.code === "offline" || error.code === "outage";
    throw error;
  }
}

/** An answer that holds until the next snapshot. */
function steady(path, query = {}, body = undefined) {
  const key = JSON.stringify([path, query, body]);
  if (!remembered.has(key)) {
    if (remembered.size >= MOST_REMEMBERED) remembered.clear();
    remembered.set(key, json(path, { query, body }));
    remembered.get(key).catch(() => remembered.delete(key));
  }
  return remembered.get(key);
}

const underWay = new Map();

/** An answer that can change at any time. Asking again meanwhile joins the same request. */
function fresh(path, options) {
  const key = JSON.stringify([path, options]);
  if (!underWay.has(key))
    underWay.set(
      key,
      json(path, options).finally(() => underWay.delete(key)),
    );
  return underWay.get(key);
}

export const api = {
  live: true,
  /** Whether an answer has failed to arrive since the last `forget`. */
  missedOne: () => missed,
  forget() {
    remembered.clear();
    missed = false;
  },
  itemsets: (query) => steady("itemsets", query),
  itemset: (id) => steady("itemset", { id }),
  items: (search) => steady("items", { search }),
  named: async (items) => (await steady("names", {}, { items })).items,
  related: (item) => steady("related", { item }),
  substitutes: (item) => steady("substitutes", { item }),
  changes: (query) => steady("changes", query),
  explain: (a, b) => fresh("explain", { query: { a, b } }),
  suggest: (cart) => fresh("suggest", { body: { cart } }),
  status: () => json("status", { signal: AbortSignal.timeout(10_000) }),
  csv: async (query) => (await request("itemsets.csv", { query })).blob(),

  /** What the newest snapshot did to each itemset. In the first one all is new, so nothing is. */
  async latestChanges() {
    const { version, changes } = await api.changes();
    const latest = changes.filter((change) => change.version === version && version > 1);
    return new Map(latest.map((change) => [change.itemset.id, change.kind]));
  },
};
