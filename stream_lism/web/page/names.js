// Names on the page: always whole, in their own direction, with a search's matches marked.

import { h } from "./dom.js";
import { link, toItem } from "./route.js";

// The server's listing.py folds text in the same way.
const IGNORED = /['`\u2018\u2019\u02bc\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/g;
const PLAIN = { ı: "i", ø: "o", ł: "l", đ: "d", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };
const JOINT = " + ";

/** Text as a search sees it: without case, accents or apostrophes. */
export const fold = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replace(/[ıøłđßæœς]/g, (letter) => PLAIN[letter]);

export const searchWords = (search) => fold(search).split(/\s+/).filter(Boolean);
export const matches = (text, words) => words.some((word) => fold(text).includes(word));

/** A name as an element, with the folded `words` marked in it. */
export function text(name, words = []) {
  if (!matches(name, words)) return h("bdi", {}, name);
  const letters = [...name];
  const origins = letters.flatMap((letter, at) => Array(fold(letter).length).fill(at));
  const folded = letters.map(fold).join("");
  const marked = letters.map(() => false);
  for (const word of words)
    for (let at = folded.indexOf(word); at >= 0; at = folded.indexOf(word, at + 1))
      marked.fill(true, origins[at], origins[at + word.length] ?? letters.length);
  const runs = [];
  letters.forEach((letter, at) => {
    if (at && marked[at] === marked[at - 1]) runs.at(-1).text += letter;
    else runs.push({ text: letter, marked: marked[at] });
  });
  return h(
    "bdi",
    {},
    runs.map((run) => (run.marked ? h("mark", {}, run.text) : run.text)),
  );
}

export const members = ({ items, names }) => items.map((item, i) => ({ item, name: names[i] }));

/** Returns a function that shows one of these items, with its id if another has its name. */
export function namer(rows) {
  const byName = Map.groupBy(rows, ({ name }) => name);
  return ({ item, name }, words = []) => {
    const shared = byName.get(name)?.some((other) => other.item !== item);
    const matchedById = words.some((word) => matches(item, [word]) && !matches(name, [word]));
    const withId = item !== name && (shared || matchedById);
    return [text(name, words), withId && [" ", h("span.id", {}, text(item, words))]];
  };
}

export const itemLink = (row, show, key) =>
  link("a.item", toItem(row.item), { "data-key": `${key} ${row.item}` }, show(row));

/** Puts a plus between the parts. */
export const joined = (parts) =>
  parts.map((part, i) => [i > 0 && h("span.joint", {}, JOINT), part]);

/** The members that an itemset's name lists, and its "N more". None if it has a name of its own. */
function namedMembers({ name, names = [] }) {
  const listed = [];
  const longestFirst = names.toSorted((a, b) => b.length - a.length);
  let rest = name + JOINT;
  while (rest && !/^\d+ more \+ $/.test(rest)) {
    // A name may also give just what members' names begin with, as in "Tea, 3 variants".
    const piece = rest.slice(0, rest.indexOf(JOINT));
    const next =
      longestFirst.find((member) => rest.startsWith(member + JOINT)) ??
      (names.some((member) => member.startsWith(piece.split(", ")[0])) && piece);
    if (!next) return { listed: [], more: "" };
    listed.push(next);
    rest = rest.slice(next.length + JOINT.length);
  }
  return { listed, more: rest.slice(0, -JOINT.length) };
}

/** An itemset's name. A member with a plus of its own is quoted, so that it reads as one. */
export function title(itemset, words = []) {
  const { listed, more } = namedMembers(itemset);
  if (listed.length < 2 && !more) return text(itemset.name, words);
  const member = (name) => h(name.includes("+") ? "q" : "span", {}, text(name, words));
  return [joined(listed.map(member)), more && [" ", h("span.more", {}, `+ ${more}`)]];
}
