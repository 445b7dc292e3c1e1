// What the reader is looking at lives in the address's fragment, so every state is a link.

const listeners = [];

export const current = () => new URLSearchParams(location.hash.slice(1));

/** The address with some fields changed. A list repeats its field; an empty value drops it. */
export function link(changes) {
  const route = current();
  for (const [field, value] of Object.entries(changes)) {
    route.delete(field);
    for (const each of [value].flat()) if (each) route.append(field, each);
  }
  return `#${route.size ? route : "view=itemsets"}`; // A bare "#" would scroll to the top.
}

export const itemsetLink = (id) => link({ view: null, set: id, item: null });
export const itemLink = (item) => link({ view: null, set: null, item });

export function go(changes) {
  location.hash = link(changes);
}

/** Like `go`, but leaves no step in the history: for typing. */
export function amend(changes) {
  history.replaceState(null, "", link(changes));
  for (const listener of listeners) listener();
}

export function onRoute(listener) {
  listeners.push(listener);
  addEventListener("hashchange", listener);
}
