// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const moment = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const calendar = (parts) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...parts });
const [days, months] = [calendar({ dateStyle: "medium" }), calendar({ month: "short" })];

export const number = (value) => whole.format(value);
export const compact = (value) => (value < 100_000 ? whole : short).format(value);
export const decimal = (value) => value.toFixed(2);
export const percent = (share) => `${(share < 0.03 ? twoDigits : whole).format(100 * share)}%`;
export const times = (ratio) => `${ratio < 10 ? ratio.toFixed(1) : number(ratio)}×`;
export const change = (share) => `${share < 0 ? "−" : "+"}${number(Math.abs(100 * share))}%`;
/** A count of baskets, which is a fraction when older baskets weigh less. */
export const amount = (value) => (value < 10 ? twoDigits : whole).format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const time = (seconds) => moment.format(seconds * 1000);
export const day = (iso) => days.format(new Date(iso));
export const month = (iso) => months.format(new Date(iso)).slice(0, 3);

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** A column's name as words: "product_type" is "product type", and "store_id" is "store". */
export const words = (column) => column.replace(/[_ ]id$/i, "").replaceAll("_", " ");

export function duration(seconds) {
  if (seconds < 90) return `${number(Math.max(seconds, 0))} s`;
  if (seconds < 90 * 60) return `${number(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${number(seconds / 3600)} h`;
  return `${number(seconds / 86400)} days`;
}
