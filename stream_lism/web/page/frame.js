// The tabs and the scope bar, which the live page and the report share.

import { h, redraw } from "./dom.js";
import { current, link, onRoute } from "./route.js";
import { scopeBar } from "./scope.js";

/** Puts `views` on the page. The function returned draws the address's view again. */
export function frame(source, views, { above, title = "stream-lism" }) {
  const tabs = h("nav.tabs", { "aria-label": "Views" });
  const scope = scopeBar(source);
  const stage = h("div");
  document.querySelector("h1").after(tabs);
  document.querySelector("main").replaceChildren(above, scope.element, stage);

  function show() {
    const route = current();
    const active = views.find(({ name }) => name === route.get("view")) ?? views[0];
    const tab = ({ name, label }) =>
      link(
        "a",
        { view: name, kind: name === active.name ? route.get("kind") : null },
        { "data-key": label, "aria-current": name === active.name && "page" },
        label,
      );
    redraw(tabs, views.map(tab));
    if (stage.firstChild !== active.element) {
      stage.replaceChildren(active.element);
      scrollTo(0, 0);
    }
    document.title = `${active.label} · ${title}`;
    return Promise.all([scope.show(route), active.show(route)]);
  }

  onRoute(show);
  return show;
}
