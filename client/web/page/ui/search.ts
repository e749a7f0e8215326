// One search over all that can be watched: probes, functions, processes and the kernel's events.

import { Latest, list, messageOf, type Params } from "../model/api";
import { baseName, whole } from "../model/format";
import type { Session } from "../model/session";
import { NO_PLACE, NO_WATCH, pick, scopeParams, targetParams } from "../model/view";
import { arrowKeys, button, type Child, errorBox, fill, h, refill, textInput } from "./dom";

const LIMIT = 100;
const TYPING_MS = 150;
const SAMPLES_PER_SECOND = "99";

interface Result {
  name: string;
  detail: string;
  choose: () => void;
}

function named(...globs: string[]): Params {
  return [...globs.map((glob): Params[0] => ["name", glob]), ["limit", String(LIMIT)]];
}

function group(title: string, results: Result[], more = 0): Child[] {
  const omitted = more + Math.max(0, results.length - LIMIT);
  if (results.length === 0) return [];
  return [
    h("h2", {}, title),
    ...results
      .slice(0, LIMIT)
      .map(({ name, detail, choose }) =>
        button(
          { class: "result", tabindex: -1, title: `${name}\n${detail}`, "data-key": name },
          choose,
          h("span", { class: "mono" }, name),
          h("small", {}, detail),
        ),
      ),
    omitted > 0 &&
      h("p", { class: "hint" }, `${whole(omitted)} more not shown. Type more of the name.`),
  ];
}

export class Search {
  readonly element: HTMLElement;
  private readonly input = textInput({
    id: "search",
    placeholder: "Function, process or event",
    "aria-label": "Search",
  });
  private readonly probes = h("section", { id: "found-probes" });
  private readonly functions = h("section", { id: "found-functions" });
  private readonly processes = h("section", { id: "found-processes" });
  private readonly events = h("section", { id: "found-events" });
  private readonly results = h(
    "div",
    { class: "results" },
    this.probes,
    this.functions,
    this.processes,
    this.events,
  );
  private readonly latest = new Latest();
  private timer = 0;

  constructor(private readonly session: Session) {
    this.element = h(
      "div",
      { class: "search", role: "search" },
      h("div", { class: "search-box" }, this.input, h("kbd", {}, "/")),
      this.results,
    );
    arrowKeys(this.results, ".result");
    this.input.addEventListener("input", () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.search(), TYPING_MS);
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      event.preventDefault();
      this.results.querySelector<HTMLElement>(".result")?.focus();
    });
    session.view.on(["host", "exec", "only", "of"], () => void this.search());
    session.onDraw(() => this.drawProbes());
  }

  private get query(): string {
    return this.input.value.trim();
  }

  private matches(text: string): boolean {
    return text.toLowerCase().includes(this.query.toLowerCase());
  }

  private drawProbes(): void {
    const { session } = this;
    const probes = new Map(
      session.probes.filter((p) => this.matches(p.name)).map((p) => [p.name, p.state]),
    );
    const profile = this.matches("CPU profile");
    const whose = targetParams(session.view.now).flat().join(" ") || "whole machine";
    refill(this.probes, [[...probes], profile, whose], () => [
      ...group(
        "Probes",
        [...probes].map(([name, detail]) => ({
          name,
          detail,
          choose: () => this.watchEvent(name),
        })),
      ),
      ...group(
        "Sample",
        profile ? [{ name: "CPU profile", detail: whose, choose: () => this.profile() }] : [],
      ),
    ]);
  }

  private watchEvent(name: string): void {
    this.session.startOver({ ...NO_PLACE, event: [name] });
  }

  private profile(): void {
    this.session.startOver({
      ...NO_PLACE,
      frequency: SAMPLES_PER_SECOND,
      stack: "1",
      tab: "flame",
    });
  }

  private async search(): Promise<void> {
    const signal = this.latest.next();
    const now = this.session.view.now;
    const { query } = this;
    const glob = /[*?]/.test(query) ? query : `*${query.replace(/[[\\]/g, "\\$&")}*`;
    const hasProgram = now.exec !== "" || (now.only === "pid" && now.of !== "");
    const show = async (section: HTMLElement, asked: Promise<Child[]> | false) => {
      section.ariaBusy = "true";
      const children = asked
        ? await asked.catch((error: unknown) => [errorBox(messageOf(error))])
        : [];
      if (signal.aborted) return;
      section.ariaBusy = "false";
      fill(section, ...children);
    };
    // The kernel has too many functions and events to list them unasked, or for a pid.
    const isName = query.length > 1 && !/^\d+$/.test(query);
    await Promise.all([
      show(this.functions, (hasProgram || isName) && this.findFunctions(glob, hasProgram, signal)),
      show(this.processes, (!hasProgram || query !== "") && this.findProcesses(signal)),
      show(this.events, isName && this.findTracepoints(glob, signal)),
    ]);
  }

  private async findFunctions(glob: string, hasProgram: boolean, signal: AbortSignal) {
    const { view } = this.session;
    const { items, more } = await list(
      "functions",
      [...scopeParams(view.now), ...named(glob)],
      signal,
    );
    if (items.length === 0) {
      return [
        h(
          "p",
          { class: "hint" },
          `No function of the ${hasProgram ? "program" : "kernel"} matches. Case matters.`,
        ),
      ];
    }
    // The compiler's and the linker's own have no source, and are seldom wanted.
    items.sort((a, b) => Number(!a.source_file) - Number(!b.source_file));
    const results = items.map(({ name, source_file: file, line, inlined_only: inlined }) => ({
      name,
      detail: file ? `${baseName(file)}:${line ?? ""}` : "",
      choose: () => view.set({ ...NO_PLACE, fn: name, untimed: inlined ? "1" : "" }, "push"),
    }));
    return group(hasProgram ? "Functions" : "Kernel functions", results, more);
  }

  private async findProcesses(signal: AbortSignal) {
    const { items, more } = await list("processes", [], signal);
    const choose = (pid: number) => {
      this.input.value = "";
      this.input.focus();
      this.session.view.set(
        { ...NO_PLACE, ...NO_WATCH, exec: "", only: "pid", of: String(pid) },
        "push",
      );
    };
    const results = items
      .filter(({ comm, pid }) => this.matches(`${comm} ${pid}`))
      .sort((a, b) => b.pid - a.pid)
      .map(({ comm, pid }) => ({ name: comm, detail: String(pid), choose: () => choose(pid) }));
    return group("Processes", results, more);
  }

  private async findTracepoints(glob: string, signal: AbortSignal) {
    // Only a glob with a colon matches tracepoints.
    const globs = glob.includes(":") ? named(glob) : named(`*:${glob}`, `${glob}:*`);
    const { items, more } = await list(
      "event-list",
      [...pick(this.session.view.now, "host"), ...globs],
      signal,
    );
    return group(
      "Tracepoints",
      items.map(({ name }) => ({ name, detail: "", choose: () => this.watchEvent(name) })),
      more,
    );
  }
}
