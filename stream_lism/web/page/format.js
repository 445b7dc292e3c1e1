// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = (value) => whole.format(value);
export const decimal = (value) => value.toFixed(2);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const time = (seconds) => moment.format(seconds * 1000);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** An itemset's basket count, marked when it comes from a sample. */
export const support = (itemset) => (itemset.estimated ? "≈ " : "") + number(itemset.support);

export function duration(seconds) {
  if (seconds < 90) return `${number(Math.max(seconds, 0))} s`;
  if (seconds < 90 * 60) return `${number(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${number(seconds / 3600)} h`;
  return `${number(seconds / 86400)} days`;
}
