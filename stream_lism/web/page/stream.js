// Follows the server's events. EventSource cannot send a token, so this reads them with fetch.

import { request } from "./api.js";

const RETRY_MILLISECONDS = 2000;

async function read(signal, onEvent) {
  const response = await request("events", { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (pending + chunk.value).split("\n\n");
    pending = events.pop();
    if (events.some((event) => event.startsWith("event:"))) onEvent();
  }
}

/** Calls `onEvent` on connecting and at each change. A hidden tab gives its connection back. */
export async function follow(onEvent) {
  let connection = new AbortController();
  document.addEventListener("visibilitychange", () => document.hidden && connection.abort());
  for (;;) {
    connection = new AbortController();
    // The status poll tells the reader about a lost connection; here it is only tried again.
    if (!document.hidden) await read(connection.signal, onEvent).catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}
