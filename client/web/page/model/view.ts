// What the user has chosen. All of it is in the URL's fragment, which is how a view is shared.

import type { Params } from "./api";

const EMPTY = {
  // Where to look, and whose events: `only` is an option of `trace`, and `of` is its value.
  host: "",
  exec: "",
  only: "",
  of: "",
  // The probe being put together. `at` is "entry", "return" or a line's offset in the function.
  fn: "",
  src: "",
  at: "",
  arg: [] as string[],
  untimed: "",
  // What is watched.
  event: [] as string[],
  spec: [] as string[],
  frequency: "",
  filter: "",
  stack: "",
  budget: "",
  // How it is shown.
  value: "",
  span: "",
  tab: "",
};

export type View = typeof EMPTY;
type Key = keyof View;

export const TARGETS = new Map([
  ["pid", "Process"],
  ["unit", "Unit"],
  ["container", "Container"],
  ["pod", "Pod"],
  ["cgroup", "Cgroup"],
  ["user", "User"],
]);

export const BUDGETS = new Map([
  ["", "Default budget"],
  ["25%", "Budget 25%"],
  ["100%", "Budget 100%"],
  ["off", "No budget"],
]);

export const NO_PLACE: Partial<View> = { fn: "", src: "", at: "", arg: [] };
export const NO_WATCH: Partial<View> = {
  event: [],
  spec: [],
  frequency: "",
  filter: "",
  stack: "",
  budget: "",
  value: "",
};

const KEYS = Object.keys(EMPTY) as Key[];

function parse(fragment: string): View {
  const params = new URLSearchParams(fragment.slice(1));
  const read = (key: Key) =>
    Array.isArray(EMPTY[key]) ? params.getAll(key) : (params.get(key) ?? "");
  const view = Object.fromEntries(KEYS.map((key) => [key, read(key)])) as View;
  if (!BUDGETS.has(view.budget)) view.budget = "";
  // `only` becomes a parameter's name, so a link must not be free to choose it.
  return TARGETS.has(view.only) ? view : { ...view, only: "", of: "" };
}

/** Those of `keys` that are set, under their own names. */
export function pick(view: View, ...keys: Key[]): Params {
  return keys.flatMap((key) =>
    [view[key]]
      .flat()
      .filter(Boolean)
      .map((value): Params[0] => [key, value]),
  );
}

export const targetParams = (view: View): Params =>
  view.only && view.of ? [[view.only, view.of]] : [];

/** Where functions are looked for. */
export function scopeParams(view: View): Params {
  return [...pick(view, "host", "exec"), ...(view.only === "pid" ? targetParams(view) : [])];
}

export const hasWatch = (view: View) => pick(view, "event", "spec", "frequency").length > 0;

export function watchParams(view: View): Params {
  return [
    ...pick(view, "host", "event", "spec", "frequency", "filter", "stack", "budget"),
    ...(view.spec.length > 0 ? pick(view, "exec") : []),
    ...targetParams(view),
  ];
}

export class ViewStore {
  private current = parse(location.hash);
  private readonly listeners: { keys: Key[]; listener: () => void }[] = [];

  constructor() {
    addEventListener("hashchange", () => this.adopt(parse(location.hash)));
  }

  get now(): Readonly<View> {
    return this.current;
  }

  /** With "push", the browser's Back button undoes the change. */
  set(change: Partial<View>, how: "push" | "replace" = "replace"): void {
    const next = { ...this.current, ...change };
    const fragment = `#${new URLSearchParams(pick(next, ...KEYS)).toString()}`;
    if (fragment !== location.hash) history[`${how}State`](null, "", fragment);
    this.adopt(next);
  }

  /** Calls `listener` now, and whenever one of `keys` has changed. */
  on(keys: Key[], listener: () => void): void {
    this.listeners.push({ keys, listener });
    listener();
  }

  private adopt(next: View): void {
    const changed = KEYS.filter(
      (key) => JSON.stringify(next[key]) !== JSON.stringify(this.current[key]),
    );
    this.current = next;
    for (const { keys, listener } of this.listeners) {
      if (keys.some((key) => changed.includes(key))) listener();
    }
  }
}
