// The access token: taken from the address or a form, and kept for this tab only.

import { h } from "./dom.js";

const KEY = "stream-lism token";

export const token = () => sessionStorage.getItem(KEY);

/** Moves `#token=…` out of the address, so that a copied link never carries it. */
export function takeTokenFromAddress() {
  const fields = location.hash.slice(1).split("&");
  const given = fields.find((field) => field.startsWith("token="));
  if (!given) return false;
  // A "+" in a pasted token is a plus, not a space.
  sessionStorage.setItem(KEY, new URLSearchParams(given.replaceAll("+", "%2B")).get("token"));
  history.replaceState(null, "", `#${fields.filter((field) => field !== given).join("&")}`);
  return true;
}

export function tokenForm() {
  const input = h("input.grow", {
    type: "password",
    required: true,
    "aria-label": "Token",
    placeholder: "Token",
  });
  function onsubmit(event) {
    event.preventDefault();
    sessionStorage.setItem(KEY, input.value.trim());
    location.reload();
  }
  return h(
    "form.card.padded.narrow",
    { onsubmit },
    h("h2", {}, "This server needs a token"),
    h(
      "p.quiet",
      {},
      token() ? "That token was not accepted." : "Ask whoever runs the service for it.",
    ),
    h("p.actions", {}, input, h("button.button", {}, "Open")),
  );
}
