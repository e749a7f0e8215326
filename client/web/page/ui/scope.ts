// The fields that say where to look for functions, and whose events to watch.

import type { Session } from "../model/session";
import { NO_PLACE, NO_WATCH, TARGETS } from "../model/view";
import { h, select, textInput } from "./dom";

const EXAMPLES = new Map([
  ["pid", "PID"],
  ["unit", "nginx"],
  ["container", "ID"],
  ["pod", "namespace/glob"],
  ["cgroup", "/path"],
  ["user", "name or uid"],
]);

export function scopeFields({ view, info }: Session) {
  const hosts = info.hosts.map((each) => [each, each] as const);
  const host = select({ id: "host" }, [["", "All hosts"], ...hosts], (value) =>
    view.set({ host: value }, "push"),
  );
  const exec = textInput({ id: "exec", class: "mono" });
  const of = textInput({ id: "of", class: "mono", "aria-label": "Which" });
  const only = select(
    { id: "only", "aria-label": "Whose events" },
    [["", "Everyone"], ...TARGETS],
    (value) => view.set({ only: value, of: "" }, "push"),
  );
  exec.addEventListener("change", () =>
    view.set({ ...NO_PLACE, ...NO_WATCH, exec: exec.value.trim() }, "push"),
  );
  of.addEventListener("change", () => view.set({ of: of.value.trim() }, "push"));

  view.on(["host", "exec", "only", "of"], () => {
    const now = view.now;
    [host.value, exec.value, only.value, of.value] = [now.host, now.exec, now.only, now.of];
    exec.placeholder =
      now.only === "pid" && now.of ? "taken from the process" : "a path, or the kernel";
    exec.title = now.exec;
    of.placeholder = EXAMPLES.get(now.only) ?? "";
    of.hidden = !now.only;
  });
  return h(
    "div",
    { class: "scope" },
    info.hosts.length > 1 && h("label", {}, "Host", host),
    h("label", {}, "Program", exec),
    h("label", { for: "only" }, "Events of"),
    h("div", { class: "row" }, only, of),
  );
}
