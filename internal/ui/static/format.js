// Figures as people read them.

const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const count = (value = 0) => whole.format(value);
export const compact = (value = 0) => brief.format(value);
export const rate = (value = 0) => `${compact(value < 10 ? Math.round(value * 10) / 10 : value)}/s`;
export const cores = (value = 0) => compact(Math.round(value * 100) / 100);
export const percent = (share = 0) => `${Math.round(share * 100)}%`;

/** @type {(amount: number, noun: string, nouns?: string) => string} */
export const counted = (amount, noun, nouns = `${noun}s`) => `${count(amount)} ${amount === 1 ? noun : nouns}`;

/** @type {(value: number, units: [string, number][]) => string} */
function scaled(value, units) {
  const [unit, size] = units.findLast(([, least]) => value >= least) ?? units[0];
  return `${threeDigits.format(value / size)} ${unit}`;
}

/** @type {[string, number][]} */
const byteUnits = ["B", "KiB", "MiB", "GiB", "TiB"].map((unit, power) => [unit, 1024 ** power]);
const timeUnits = Object.entries({ ns: 1e-9, µs: 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600, d: 86400 });

export const bytes = (value = 0) => scaled(value, byteUnits);
export const duration = (seconds = 0) => (seconds > 0 ? scaled(seconds, timeUnits) : "0");

/** @param {string | number} time */
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = timeUnits.findLast(([, least]) => Math.abs(seconds) >= least && least >= 1) ?? [];
  if (!size) return "just now";
  const span = `${Math.floor(Math.abs(seconds) / size)} ${unit}`;
  return seconds < 0 ? `in ${span}` : `${span} ago`;
}

/**
 * The seconds from one time to another. Date drops what is below a millisecond, which is most hops.
 * @type {(from: string, to: string) => number}
 */
export function between(from, to) {
  const fraction = (/** @type {string} */ time) => Number(/\.\d+/.exec(time)?.[0] ?? 0);
  const second = (/** @type {string} */ time) => Math.floor(Date.parse(time) / 1000);
  return second(to) - second(from) + (fraction(to) - fraction(from));
}

/** @param {string} reference a digest, or NAME@DIGEST */
export const shortDigest = (reference) => reference.replace(/sha256:([0-9a-f]{12})[0-9a-f]+/, "$1");

/** @type {(text: string, most: number) => string} */
export function clip(text, most) {
  const characters = [...text.slice(0, 2 * most + 2)];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}
