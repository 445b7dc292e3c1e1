// A search box that offers items as the reader types: the ARIA combobox pattern.

import { h, newestOnly, redraw } from "./dom.js";
import { counted, number, sentence } from "./format.js";
import * as names from "./names.js";

const MOST_OFFERED = 8;

let made = 0;

const knownNames = new Map();

/** The names of the items that the page has met, which it keeps through an outage. */
export const knownItems = {
  has: (item) => knownNames.has(item),
  get: (item) => ({ item, name: knownNames.get(item) ?? item }),
  note(rows) {
    for (const { item, name } of rows) knownNames.set(item, name);
    return rows;
  },
  async learn(source, items) {
    if (items.length) knownItems.note((await source.ask("names", {}, { items })).items);
  },
};

/** Calls `pick(item)` with the id of the offered item that the reader chooses. */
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
  let unseen = 0;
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
    const words = names.searchWords(input.value);
    const show = names.namer(offered);
    const option = (row, i) =>
      h(
        "li",
        {
          id: `${id}-${i}`,
          role: "option",
          "aria-selected": String(i === active),
          onclick: () => choose(offered[i].item),
        },
        h("span.grow", {}, show(row, words)),
        h("span.number", {}, counted(row.baskets, "basket")),
      );
    const note = (text) => h("li.note", { role: "presentation" }, text);
    const more = unseen > 0 && note(`${number(unseen)} more match. Type more to narrow them.`);
    redraw(options, offered.length ? [offered.map(option), more] : note(hint));
    setOpen(document.activeElement === input && input.value.trim() !== "");
    options.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function present({ items, total }, hint) {
    [offered, unseen, active] = [knownItems.note(items), total - items.length, 0];
    draw(hint);
  }

  const offer = newestOnly(
    (search) => source.ask("items", { search, limit: MOST_OFFERED }),
    (found) => present(found),
    (error) => present({ items: [], total: 0 }, sentence(error.message)),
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
      if (input.value.trim() && offered.length) choose(offered[active].item);
    }
  }

  // Pressing on the list must not blur the box, which would close the list before the click.
  options.addEventListener("mousedown", (event) => event.preventDefault());
  return { element: h("div.picker", {}, input, options), input };
}
