// Builds elements. Strings only ever become text nodes, so no item name can become markup.

const SVG = "http://www.w3.org/2000/svg";

const present = (value) => value !== null && value !== undefined && value !== false;
const flat = (children) => children.flat(Infinity).filter(present);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!present(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flat(children));
  return element;
}

/** An element such as `h("a.chip", {href}, "Tea")`. `on…` is a listener and `--…` a CSS variable. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return fill(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

export function byKey(container, key) {
  return container.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

/** Replaces the contents if they differ. Focus and open disclosures follow their `data-key`. */
export function redraw(container, ...children) {
  const draft = h("div", {}, children);
  for (const { dataset } of container.querySelectorAll("details[open]"))
    byKey(draft, dataset.key)?.setAttribute("open", "");
  const [fresh, old] = [[...draft.childNodes], container.childNodes];
  if (fresh.length === old.length && fresh.every((node, i) => node.isEqualNode(old[i]))) return;
  const focused = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...fresh);
  if (focused) byKey(container, focused)?.focus({ preventScroll: true });
}

/** Redraws a list and scrolls so that the row being read stays where it is on the screen. */
export function redrawInPlace(container, ...children) {
  const top = (row) => row.getBoundingClientRect().top;
  const rows = top(container) < 0 ? [...container.querySelectorAll("li > [data-key]")] : [];
  const anchors = rows.map((row) => [row.dataset.key, top(row)]).filter(([, was]) => was >= 0);
  redraw(container, ...children);
  for (const [key, was] of anchors) {
    const row = byKey(container, key);
    if (row) return scrollBy(0, top(row) - was);
  }
}

/** Wraps an async function so that of overlapping calls only the last one's outcome is drawn. */
export function newestOnly(load, draw, fail) {
  let turn = 0;
  return async (...given) => {
    const mine = ++turn;
    let loaded;
    try {
      loaded = await load(...given);
    } catch (error) {
      return mine === turn ? fail(error, ...given) : undefined;
    }
    if (mine === turn) return draw(loaded, ...given);
  };
}

export function download(filename, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
