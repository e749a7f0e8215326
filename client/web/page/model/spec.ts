// Spells the chosen line and variables as probe specs, and a view as a tracectl command.

import type { Params } from "./api";
import type { Variable } from "./records";
import type { View } from "./view";

const quoted = (word: string) =>
  /^[\w.]+(::\w+)*$/.test(word) ? word : `"${word.replace(/["\\]/g, "\\$&")}"`;

export const functionPlace = (view: View) =>
  quoted(view.fn) + (view.src ? `@${quoted(view.src)}` : "");

export function place(view: View): string {
  if (view.at === "entry") return functionPlace(view);
  return functionPlace(view) + (view.at === "return" ? "%return" : `:${view.at}`);
}

/** The probe at the chosen place and, for the latency chart, one that times the function. */
export function specs(view: View): string[] {
  const chosen = [place(view), ...view.arg].join(" ");
  if (view.at === "return" || view.untimed) return [chosen];
  return [chosen, `${functionPlace(view)}%return $duration`];
}

export interface Reading {
  label: string;
  arg: string;
}

/** The ways to capture a variable, the most useful first. */
export function readings({ name, type }: Variable): Reading[] {
  if (name === "$retval") return [{ label: "value", arg: "retval=$retval" }];
  const bare = type.replace(/\b(const|volatile|restrict)\b|\s/g, "");
  const address = { label: "address", arg: name };
  if (/^char(\*|\[\d*\])$/.test(bare)) {
    const plain = bare.endsWith("*") ? address : { label: "numbers", arg: name };
    return [{ label: "text", arg: `${name}:string` }, plain];
  }
  if (bare.endsWith("*") && bare !== "void*")
    return [address, { label: "contents", arg: `${name}=*${name}` }];
  return [{ label: "value", arg: name }];
}

const shellWord = (word: string) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

export function command(verb: string, params: Params): string {
  const words = params.flatMap(([name, value]) => {
    if (name === "event" || name === "spec") return [value];
    return name === "stack" ? ["--stack"] : [`--${name}`, value];
  });
  return ["tracectl", verb, ...words].map(shellWord).join(" ");
}
