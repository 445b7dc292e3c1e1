// Whether the results are current: a light, a warning when they are not, and the feed's figures.

import { h, redraw } from "./dom.js";
import { duration, number, sentence, time } from "./format.js";
import { disclosure, facts, notes } from "./parts.js";

const WELL = { live: "Live", quiet: "Live, quiet", finished: "Finished" };
const STOPPED = {
  kafka: "The sales feed cannot be reached",
  consumer: "New baskets are not being counted",
  worker: "New baskets are not being analysed",
};
const FAILURES = {
  offline: ["Disconnected", "The server is not answering."],
  outage: ["No database", "The database is not answering."],
};

/** What has stopped, in a shop's words. The operator's words are the status's warnings. */
function causes(status) {
  const stopped = Object.entries(STOPPED).filter(([role]) =>
    ["away", "paused", ...(role === "kafka" ? [] : ["unknown"])].includes(status[role].state),
  );
  const since = (role) => (status[role].since ? ` (since ${time(status[role].since)})` : "");
  return stopped.map(([role, text]) => `${text}${since(role)}. `);
}

export function healthStrip() {
  const label = h("summary", {}, "Connecting");
  const figures = h("div.card.popover");
  const light = h("details.light", {}, label, figures);
  const banner = h("div", { role: "status" });
  addEventListener("click", (event) => light.contains(event.target) || (light.open = false));

  function signal(state, text, warning, details) {
    light.dataset.state = state;
    redraw(label, text);
    redraw(
      banner,
      warning &&
        h(
          `div.banner.${state}`,
          {},
          h("p", {}, warning),
          details.length > 0 && disclosure("Details", notes(details)),
        ),
    );
  }

  function show(status) {
    const { snapshot, warnings } = status;
    redraw(
      figures,
      facts([
        ["Baskets counted", number(status.baskets)],
        ["Arriving each second", number(status.baskets_per_second)],
        ["Messages waiting", number(status.lag)],
        ["Messages rejected", number(status.rejected)],
        ["Results updated", snapshot ? `${duration(status.snapshot_age_seconds)} ago` : "Not yet"],
        ["Version", snapshot ? number(snapshot.version) : "None"],
      ]),
    );
    if (status.state in WELL) {
      const warning =
        status.baskets > 0 &&
        warnings.length > 0 &&
        "The service has a warning for whoever runs it.";
      signal(
        snapshot ? "well" : "stale",
        snapshot ? WELL[status.state] : "Waiting",
        warning,
        warnings,
      );
    } else if (snapshot) {
      const dated = `They date from ${time(snapshot.created)}.`;
      const warning = [h("strong", {}, "These results are going stale. "), causes(status), dated];
      signal("stale", "Going stale", warning, warnings);
    } else {
      const counted = `${number(status.baskets)} baskets have been counted. `;
      signal("stale", "Waiting", [status.baskets > 0 && counted, causes(status)], warnings);
    }
  }

  function fail(error) {
    const [text, cause] = FAILURES[error.code] ?? ["Trouble", "The service cannot answer."];
    const warning = [
      h("strong", {}, cause),
      " What you see may be out of date. The page keeps trying.",
    ];
    signal("down", text, warning, error.code === "offline" ? [] : [sentence(error.message)]);
  }

  return { light, banner, show, fail };
}
