// What the reader is looking at lives in the address's fragment, so every state is a link.

import { h } from "./dom.js";

const listeners = [];

/** The address's fields. An empty one counts as absent. */
export const current = () =>
  new URLSearchParams([...new URLSearchParams(location.hash.slice(1))].filter(([, text]) => text));

/** The API's scope arguments. In the address `view` names the tab, so a view is `in`. */
export function scopeOf(route) {
  const fields = { level: "level", from: "from", to: "to", view: "in" };
  const given = Object.entries(fields).map(([name, field]) => [name, route.get(field)]);
  return { ...Object.fromEntries(given), where: route.getAll("where") };
}

/** Some fields changed. A list repeats its field; an empty value drops it. */
export function withFields(fields, changes) {
  for (const [field, value] of Object.entries(changes)) {
    fields.delete(field);
    for (const each of [value].flat()) if (each) fields.append(field, each);
  }
  return fields;
}

function address(changes) {
  const route = withFields(current(), changes);
  return `#${route.size ? route : "view=itemsets"}`; // A bare "#" would scroll to the top.
}

/** A link that changes these fields of whatever the address is when it is followed. */
export const link = (selector, changes, attributes, ...children) =>
  h(
    selector,
    { href: address(changes), "data-changes": JSON.stringify(changes), ...attributes },
    children,
  );

export const toItemset = (id) => ({ view: null, set: id, item: null });
export const toItem = (item) => ({ view: null, set: null, item });

export function go(changes) {
  location.hash = address(changes);
}

/** Like `go`, but leaves no step in the history: for typing. */
export function amend(changes) {
  history.replaceState(null, "", address(changes));
  announce();
}

export const onRoute = (listener) => listeners.push(listener);

function announce() {
  for (const each of document.querySelectorAll("[data-changes]"))
    each.setAttribute("href", address(JSON.parse(each.dataset.changes)));
  for (const listener of listeners) listener();
}

addEventListener("hashchange", announce);
