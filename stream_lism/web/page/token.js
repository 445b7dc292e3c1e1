// The access token: taken from the address or a form, and kept for this tab only.

import { h } from "./dom.js";

const KEY = "stream-lism token";
const AS_TYPED = "stream-lism token as typed";
// A token may hold any punctuation, so it runs to the end, or to a field of the page's own.
const IN_ADDRESS =
  /[#&]token=(.*?)(?=&(?:view|in|level|where|from|to|search|sort|kind|page|set|item|cart|a|b)=|$)/;

export const token = () => sessionStorage.getItem(KEY);

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Moves `#token=…` out of the address, so that a copied link never carries it. */
export function takeTokenFromAddress() {
  const given = location.hash.match(IN_ADDRESS);
  if (!given) return false;
  sessionStorage.setItem(KEY, decoded(given[1]));
  // Browsers escape these four themselves.
  sessionStorage.setItem(AS_TYPED, given[1].replace(/%(22|3C|3E|60)/g, decodeURIComponent));
  history.replaceState(null, "", `#${location.hash.replace(IN_ADDRESS, "").slice(1)}`);
  return true;
}

/** A "%" in a link may be an escape or part of the token. Tells whether to ask again. */
export function tryOtherSpelling(refused) {
  if (sessionStorage.getItem(AS_TYPED)) sessionStorage.setItem(KEY, sessionStorage[AS_TYPED]);
  sessionStorage.removeItem(AS_TYPED);
  return token() !== refused;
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
