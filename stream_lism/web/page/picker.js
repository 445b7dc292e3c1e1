// A search box that offers items as the reader types: the ARIA combobox pattern.

import { h, newestOnly, redraw } from "./dom.js";
import { sentence } from "./format.js";

let made = 0;

/** Calls `pick(item)` with the chosen id, or with the typed text when nothing matches it. */
export function picker(source, label, pick) {
  const id = `picker-${++made}`;
  const options = h("ul.options", {
    id,
    role: "listbox",
    "aria-label": label,
    hidden: true,
    tabindex: -1,
  });
  const input = h("input", {
    role: "combobox",
    maxlength: 500,
    autocomplete: "off",
    placeholder: label,
    "aria-label": label,
    "aria-controls": id,
    "aria-expanded": "false",
    "aria-autocomplete": "list",
    oninput: () => (searching = offer(input.value)),
    onblur: () => setOpen(false),
    onkeydown,
  });
  let offered = [];
  let active = 0;
  let searching = null;

  function setOpen(open) {
    options.hidden = !open;
    input.setAttribute("aria-expanded", String(open));
    if (open && offered.length) input.setAttribute("aria-activedescendant", `${id}-${active}`);
    else input.removeAttribute("aria-activedescendant");
  }

  function choose(item) {
    input.value = "";
    offered = [];
    setOpen(false);
    pick(item);
  }

  function draw(hint = "No item matches.") {
    const option = ({ name }, i) =>
      h(
        "li",
        {
          id: `${id}-${i}`,
          role: "option",
          "aria-selected": String(i === active),
          onclick: () => choose(offered[i].item),
        },
        name,
        offered[i].item !== name && h("small", {}, offered[i].item),
      );
    redraw(
      options,
      offered.length ? offered.map(option) : h("li.note", { role: "presentation" }, hint),
    );
    setOpen(document.activeElement === input && input.value.trim() !== "");
    options.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function present(items, hint) {
    [offered, active] = [items, 0];
    draw(hint);
  }

  const offer = newestOnly(
    (text) => source.items(text),
    ({ items }) => present(items),
    (error) => present([], sentence(error.message)),
  );

  async function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offered.length) {
      event.preventDefault();
      active = (active + step + offered.length) % offered.length;
      draw();
    } else if (event.key === "Escape") {
      setOpen(false);
    } else if (event.key === "Enter" && !event.isComposing) {
      await searching; // A quick typist must get the match for the whole text.
      if (input.value.trim()) choose(offered[active]?.item ?? input.value.trim());
    }
  }

  // Pressing on the list must not blur the box, which would close the list before the click.
  options.addEventListener("mousedown", (event) => event.preventDefault());
  return { element: h("div.picker", {}, input, options), input };
}
