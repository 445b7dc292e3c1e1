// The live page's source of answers: the HTTP API. Addresses are relative, for proxies.

import { current, scopeOf, withFields } from "./route.js";
import { token, tryOtherSpelling } from "./token.js";

const MOST_REMEMBERED = 200;
const STATUS_MILLISECONDS = 15_000;
// A new scope is mined on request, which can take minutes on a large feed.
const ANSWER_MILLISECONDS = 300_000;
// Between two `refresh`es, the server may answer from the snapshot that it already holds.
const STALE_IS_FINE = { "Cache-Control": "max-stale=3600" };
const NEED_NO_MINING = ["changes", "choices"];

const remembered = new Map();
let feedMark = "";

const failure = (code, message) => Object.assign(new Error(message), { code });

async function request(path, query, { body, headers, wait = ANSWER_MILLISECONDS } = {}) {
  const sent = token();
  let response, content;
  try {
    response = await fetch(`api/${path}?${withFields(new URLSearchParams(), query)}`, {
      method: body ? "POST" : "GET",
      headers: {
        "Content-Type": "application/json",
        ...(sent && { Authorization: `Bearer ${sent.replace(/[^ -~]/g, "?")}` }),
        ...headers,
      },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(wait),
    });
    content = await response.blob();
  } catch {
    throw failure("offline", "the server is not answering");
  }
  if (response.ok) return path.endsWith(".csv") ? content : JSON.parse(await content.text());
  if (response.status === 401 && tryOtherSpelling(sent))
    return request(path, query, { body, headers, wait });
  const problem = await new Response(content).json().catch(() => ({}));
  if (problem.error) throw failure(problem.error, problem.message);
  // Only a proxy answers in another shape.
  if (response.status >= 502) throw failure("offline", "the server is not answering");
  throw failure("failed", `the server answered ${response.status}`);
}

function remember(key, ask) {
  if (!remembered.has(key)) {
    if (remembered.size >= MOST_REMEMBERED) remembered.delete(remembered.keys().next().value);
    const answer = ask();
    remembered.set(key, answer);
    answer.catch(() => remembered.get(key) === answer && remembered.delete(key));
  }
  return remembered.get(key);
}

const snapshotKey = (scope) => JSON.stringify(["snapshot", scope]);
const snapshotOf = (scope) => remember(snapshotKey(scope), () => request("snapshot", scope));

export const api = {
  live: true,
  status: () => request("status", {}, { wait: STATUS_MILLISECONDS }),
  snapshot: () => snapshotOf(scopeOf(current())),

  /** A route's answer for the address's scope. It is remembered until the next snapshot. */
  async ask(path, query = {}, body = undefined) {
    const scope = path === "choices" ? {} : scopeOf(current());
    const asked = { ...scope, ...query };
    const send = () => request(path, asked, { body, headers: STALE_IS_FINE });
    if (!NEED_NO_MINING.includes(path)) await snapshotOf(scope);
    // Suggestions and exports are always asked afresh, and a pair's counts as the feed moves.
    if (path === "suggest" || path === "itemsets.csv") return send();
    return remember(JSON.stringify([path, asked, body, path === "explain" && feedMark]), send);
  },

  /** Forgets all answers if there is a newer snapshot. If that cannot be told, they stay. */
  async refresh(status) {
    feedMark = `${status.baskets} ${status.pairs}`;
    const scope = scopeOf(current());
    const [before, now] = [await snapshotOf(scope), await request("snapshot", scope)];
    if (JSON.stringify(before) === JSON.stringify(now)) return;
    remembered.clear();
    remembered.set(snapshotKey(scope), Promise.resolve(now));
  },
};
