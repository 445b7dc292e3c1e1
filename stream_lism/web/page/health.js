// The feed's figures, the connection light and the warnings.

import { h, redraw } from "./dom.js";
import { duration, number, sentence } from "./format.js";
import { figure } from "./parts.js";

const LIGHTS = { offline: "Disconnected", outage: "Store away", unauthorized: "Locked" };
const STALE = "What you see may be out of date. The page keeps trying.";

export function healthStrip() {
  const light = h("span.light", { role: "status" }, "Connecting");
  const figures = h("dl.figures.health", { "aria-label": "Feed health" });
  const banners = h("div", { role: "status" });

  function signal(state, label, messages) {
    light.dataset.state = figures.dataset.state = state;
    redraw(light, label);
    redraw(
      banners,
      messages.map((message) => h(`p.banner.${state}`, {}, sentence(message))),
    );
  }

  function drawFigures(status) {
    const shown = (value, format, unit) =>
      value === undefined || value === null ? "–" : [format(value), unit && h("small", {}, unit)];
    redraw(
      figures,
      figure("Baskets", shown(status.baskets, number), "Baskets counted so far"),
      figure("Rate", shown(status.baskets_per_second, number, " /s"), "Baskets counted a second"),
      figure("Lag", shown(status.lag, number), "Messages waiting to be counted"),
      figure("Rejected", shown(status.rejected, number), "Messages that could not be understood"),
      figure(
        "Snapshot age",
        shown(status.snapshot_age_seconds, duration),
        "Time since the itemsets were mined",
      ),
    );
  }

  function show(status) {
    drawFigures(status);
    if (status.snapshot)
      signal("live", `Live · version ${number(status.snapshot.version)}`, status.warnings);
    else signal("waiting", "Waiting", status.warnings);
  }

  function fail(error) {
    const cause =
      error.code === "offline" ? "The server is not answering" : error.message.replace(/\.$/, "");
    signal(
      "down",
      LIGHTS[error.code] ?? "Trouble",
      error.code === "unauthorized" ? [] : [`${cause}. ${STALE}`],
    );
  }

  drawFigures({});
  return { light, element: h("div", {}, banners, figures), show, fail };
}
