// Numbers, times and values as text for people.

import type { Field, Json } from "./records";

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export const whole = (n: number) => WHOLE.format(n);
export const compact = (n: number) => (Math.abs(n) < 1e15 ? COMPACT.format(n) : n.toExponential(2));
export const count = (n: number, noun: string) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
export const words = (word: string) => word.replaceAll("_", " ");
export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export function percent(share: number): string {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

export function duration(ns: number): string {
  const units = [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ] as const;
  const [size, unit] = units.find(([each]) => Math.abs(ns) >= each * 0.9995) ?? [1, "ns"];
  return ns === 0 ? "0" : `${THREE_DIGITS.format(ns / size)} ${unit}`;
}

/** In the browser's time zone. */
export const clock = (seconds: number) => new Date(seconds * 1000).toTimeString().slice(0, 8);

/** A record's time with `digits` decimals, which may be more than a Date holds. */
export function timeOfDay(time: string, digits: number): string {
  const fraction = /\.(\d+)/.exec(time)?.[1] ?? "";
  return `${clock(Date.parse(time) / 1000)}.${fraction.padEnd(digits, "0").slice(0, digits)}`;
}

/** Spells out what would be invisible, or would reorder the text around it. */
export function printable(text: string): string {
  return text.replace(/(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}

export function fieldValue(value: Json, field?: Field): string {
  if (typeof value === "object" || field?.kind === "string") return JSON.stringify(value);
  // Integers of 64 bits come as strings, and must not pass through a number.
  const integer = /^-?\d+$/.test(String(value));
  if (integer && field?.display === "duration") return duration(Number(value));
  if (integer && field?.display === "hex" && Number(value) >= 0)
    return `0x${BigInt(value).toString(16)}`;
  if (integer && field?.display === "character" && Number(value) >= 32 && Number(value) < 127) {
    return `'${String.fromCharCode(Number(value))}'`;
  }
  return String(value);
}
