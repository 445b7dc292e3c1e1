// The bar that chooses a level, view, store and dates, and says what the page is showing.

import { h, newestOnly, redraw } from "./dom.js";
import { counted, day, number, sentence, words } from "./format.js";
import { text } from "./names.js";
import { disclosure, notes } from "./parts.js";
import { current, go, link, scopeOf } from "./route.js";

const ITEM_LEVEL = "item";
const BUILT_IN_VIEW = "missions"; // The level switch leads to it.
const MOST_EXCLUSIONS_LISTED = 6;
// An itemset belongs to its scope, and an item to its level.
const ITEMSET_FIELDS = { set: null, page: null };
const ITEM_FIELDS = { ...ITEMSET_FIELDS, item: null, holding: null, cart: null, a: null, b: null };

const levelName = (level) =>
  level === ITEM_LEVEL ? "item" : level.split(",").map(words).join(" and ");
const listed = (values) => values.map((value, i) => [i > 0 && ", ", text(value)]);

function period(scope, choices) {
  if (scope.window_days) return `the newest ${counted(scope.window_days, "day")}`;
  const [first, last] = [scope.first_day ?? choices.first_day, scope.last_day ?? choices.last_day];
  if (first && last) return `${day(first)} to ${day(last)}`;
  return first ? `from ${day(first)}` : last && `up to ${day(last)}`;
}

/** Which baskets a snapshot is about, and which items it leaves out. */
function statement({ baskets, itemsets, listed: top, scope, exclusions, notes: remarks }, choices) {
  const conditions = Object.entries(scope.where ?? {});
  const pieces = [
    h("b", {}, counted(baskets, "basket")),
    ...conditions.map(([name, values]) => [`${words(name)} `, listed(values)]),
    period(scope, choices),
    scope.half_life_days &&
      `a basket's weight halves every ${counted(scope.half_life_days, "day")}`,
    scope.level?.length && `by ${levelName(scope.level.join())}`,
    exclusions.length > MOST_EXCLUSIONS_LISTED
      ? `${exclusions.length} exclusions`
      : exclusions.length && ["leaving out ", listed(exclusions)],
    top < itemsets && `the first ${number(top)} of ${number(itemsets)}`,
  ];
  const hidden = [
    exclusions.length > MOST_EXCLUSIONS_LISTED && h("p.note", {}, "Left out: ", listed(exclusions)),
    ...notes(remarks),
  ].filter(Boolean);
  return [
    h(
      "p",
      {},
      pieces.filter(Boolean).map((piece, i) => [i > 0 && " · ", piece]),
    ),
    hidden.length > 0 && disclosure("Notes", hidden),
  ];
}

const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

function select(label, options, chosen, changes) {
  const known = options.some(([value]) => value === chosen);
  const option = ([value, name]) => h("option", { value, selected: value === chosen }, name);
  const onchange = ({ target }) => go(changes(target.value));
  return field(
    label,
    h(
      "select",
      { "data-key": label, "aria-label": label, onchange },
      [...options, ...(known ? [] : [[chosen, chosen]])].map(option),
    ),
  );
}

function attributeSelect([name, values], route) {
  const own = (condition) => condition.startsWith(`${name}=`);
  const chosen =
    route
      .getAll("where")
      .find(own)
      ?.slice(name.length + 1) ?? "";
  const sorted = values.toSorted(new Intl.Collator("en", { numeric: true }).compare);
  const options = [["", "All"], ...sorted.map((value) => [value, value])];
  return select(sentence(words(name)), options, chosen, (value) => {
    const others = current()
      .getAll("where")
      .filter((condition) => !own(condition));
    return { ...ITEMSET_FIELDS, where: [...others, value && `${name}=${value}`] };
  });
}

function selects(choices, level, route) {
  const all = [...choices.levels, choices.mission_level.join(), ITEM_LEVEL];
  const levels = [...new Set(choices.comparable ? choices.levels : all)].filter(Boolean);
  const named = choices.views.filter((view) => view !== BUILT_IN_VIEW);
  const views = [["", "Everything"], ...named.map((view) => [view, view])];
  return [
    levels.length > 1 &&
      select(
        "Level",
        levels.map((each) => [each, sentence(levelName(each))]),
        level,
        (value) => ({ ...ITEM_FIELDS, level: value }),
      ),
    (views.length > 1 || route.has("in")) &&
      select("View", views, route.get("in") ?? "", (value) => ({
        ...ITEM_FIELDS,
        in: value,
        level: null,
      })),
    Object.entries(choices.attributes).map((entry) => attributeSelect(entry, route)),
  ];
}

/** The inputs outlast a redraw, as a date is typed in several steps. */
function dateInput(name) {
  let typing;
  const input = h("input", {
    type: "date",
    onchange() {
      clearTimeout(typing);
      const whole = !input.value || Number(input.value.slice(0, 4)) >= 1900;
      if (whole) typing = setTimeout(() => go({ ...ITEMSET_FIELDS, [name]: input.value }), 500);
    },
  });
  let shown = "";
  function show(route, { first_day, last_day }) {
    const value = route.get(name) ?? "";
    if (value !== shown) input.value = shown = value;
    input.classList.toggle("unset", !value);
    element.hidden = !first_day && !value;
    if (first_day && input.max !== last_day)
      Object.assign(input, { min: first_day, max: last_day });
  }
  const element = field(sentence(name), input);
  element.hidden = true;
  return { element, show };
}

export function scopeBar(source) {
  const choosers = h("div.contents");
  const dates = source.live ? ["from", "to"].map(dateInput) : [];
  const reset = h("div.contents");
  const told = h("div.statement");
  const controls = h(
    "div.controls",
    {},
    choosers,
    dates.map(({ element }) => element),
    reset,
  );
  // On a phone the controls stay folded away until they are wanted.
  const onclick = () => (unfold.ariaExpanded = String(unfold.ariaExpanded === "false"));
  const unfold = h("button.button.unfold", { "aria-expanded": "false", onclick }, "Change");
  const element = h("div.scope", { role: "group", "aria-label": "Scope" }, controls, told, unfold);
  let choices = { levels: [], mission_level: [], views: [], attributes: {} };
  let level = ITEM_LEVEL;
  let asked = null;

  function drawControls(route) {
    redraw(choosers, selects(choices, route.get("level") ?? level, route));
    for (const date of dates) date.show(route, choices);
    const cleared = { ...ITEMSET_FIELDS, where: null, from: null, to: null };
    const narrowed = ["where", "from", "to"].some((name) => route.has(name));
    redraw(reset, narrowed && link("a.plain", cleared, { "data-key": "clear" }, "Clear"));
  }

  const update = newestOnly(
    async (route) => {
      const scope = JSON.stringify(scopeOf(route));
      if (scope !== asked) redraw(told, h("p.working", {}, "Working it out…"));
      asked = scope;
      choices = await source.ask("choices").catch(() => choices);
      drawControls(current());
      return source.snapshot();
    },
    (snapshot, route) => {
      level = snapshot.scope.level?.join() ?? ITEM_LEVEL;
      drawControls(route);
      redraw(told, statement(snapshot, choices));
    },
    () => told.querySelector(".working")?.remove(),
  );
  return { element, show: update };
}
