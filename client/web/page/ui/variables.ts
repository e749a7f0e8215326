// The variables at the chosen place, the specs that ticking them makes, and the buttons to use those.

import { call, Latest, list, messageOf, type Params } from "../model/api";
import { words } from "../model/format";
import type { SiteVariables, Variable } from "../model/records";
import type { Session } from "../model/session";
import { command, place, readings, specs } from "../model/spec";
import { scopeParams } from "../model/view";
import { button, type Child, copyButton, errorBox, fill, h, select } from "./dom";

const AT_RETURN: Variable[] = [
  { name: "$retval", type: "the result, if it has one", parameter: false, readable: true },
  { name: "$duration", type: "time since the call", parameter: false, readable: true },
];

/** A variable can be ticked if any copy of the code can read it. */
function merged(sites: SiteVariables[]): Variable[] {
  const byName = new Map<string, Variable>();
  for (const variable of sites.flatMap((site) => site.variables)) {
    if (!byName.get(variable.name)?.readable) byName.set(variable.name, variable);
  }
  return [...byName.values()];
}

export class Variables {
  private readonly list = h("div", {
    id: "variables",
    class: "variable-list",
    role: "group",
    "aria-label": "Variables",
  });
  private readonly timed = h("input", { id: "timed", type: "checkbox" });
  private readonly timing = h("label", { class: "check" }, this.timed, "Also time each call");
  private readonly spec = h("textarea", {
    id: "spec",
    class: "mono",
    rows: 2,
    wrap: "off",
    spellcheck: "false",
    "aria-label": "Probe specs, one to a line",
  });
  private readonly outcome = h("div", { id: "outcome", role: "status" });
  private readonly form = h("div", { class: "probe-form" });
  readonly element = h("div", { class: "variables" }, this.list, this.form);
  private readonly latest = new Latest();
  private syncers: (() => void)[] = [];

  constructor(private readonly session: Session) {
    const { view } = session;
    this.timed.addEventListener("change", () =>
      view.set({ untimed: this.timed.checked ? "" : "1" }),
    );
    fill(
      this.form,
      this.spec,
      this.outcome,
      h("div", { class: "row" }, this.timing, ...this.actions()),
    );
    view.on(["host", "exec", "only", "of", "fn", "src", "at"], () => void this.load());
    view.on(["fn", "src", "at", "arg", "untimed"], () => {
      this.form.hidden = !view.now.at;
      this.timed.checked = !view.now.untimed;
      this.timed.disabled = view.now.at === "return";
      this.spec.value = specs(view.now).join("\n");
      fill(
        this.outcome,
        !session.info.allow_probes &&
          h(
            "p",
            { class: "hint" },
            "This server is read-only. Run the command, and the probe appears on the left.",
          ),
      );
      for (const sync of this.syncers) sync();
    });
  }

  /** As edited. */
  private get specs(): string[] {
    return this.spec.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  }

  private get request(): Params {
    return [
      ...scopeParams(this.session.view.now),
      ...this.specs.map((spec): Params[0] => ["spec", spec]),
    ];
  }

  private actions(): Child[] {
    if (!this.session.info.allow_probes)
      return [copyButton("Copy command", () => command("add-probe", this.request))];
    const title = "Add these probes to the daemon, for anyone to watch, until it stops";
    return [
      button({ id: "keep", title }, () => void this.keep(), "Keep"),
      button(
        { id: "watch", class: "primary", title: "Place these probes for as long as you watch (w)" },
        () => this.session.startOver({ spec: this.specs }),
        "Watch",
      ),
    ];
  }

  private async keep(): Promise<void> {
    try {
      await call("POST", "probes", this.request);
      fill(this.outcome, h("p", { class: "hint" }, "Added. Choose it under Probes to watch it."));
      await this.session.refresh();
    } catch (error) {
      fill(this.outcome, errorBox(messageOf(error)));
    }
  }

  private async load(): Promise<void> {
    const signal = this.latest.next();
    const now = this.session.view.now;
    this.syncers = [];
    fill(
      this.list,
      h(
        "p",
        { class: "hint" },
        now.at ? "Reading the variables…" : "Choose a line with a dot to see its variables.",
      ),
    );
    if (!now.fn || !now.at) return;
    let variables: Variable[] = [];
    let problem: Child;
    try {
      variables = merged(
        (await list("vars", [...scopeParams(now), ["place", place(now)]], signal)).items,
      );
    } catch (error) {
      problem = errorBox(messageOf(error));
    }
    if (signal.aborted) return;
    if (now.at === "return")
      variables = [...AT_RETURN, ...variables.filter((each) => each.parameter)];
    const none =
      variables.length === 0 &&
      !problem &&
      h("p", { class: "hint" }, "There are no variables here.");
    fill(this.list, ...variables.map((variable) => this.row(variable)), none, problem);
  }

  private row(variable: Variable) {
    const { view } = this.session;
    const ways = readings(variable);
    const isOurs = (arg: string) => ways.some((way) => way.arg === arg);
    const box = h("input", { type: "checkbox", name: variable.name, disabled: !variable.readable });
    const update = () =>
      view.set({
        arg: [...view.now.arg.filter((arg) => !isOurs(arg)), ...(box.checked ? [way.value] : [])],
      });
    const way = select(
      { "aria-label": `Show ${variable.name} as` },
      ways.map(({ arg, label }) => [arg, label] as const),
      update,
    );
    box.addEventListener("change", update);
    const sync = () => {
      const chosen = view.now.arg.find(isOurs);
      box.checked = chosen !== undefined;
      way.hidden = !box.checked || ways.length < 2;
      if (chosen !== undefined) way.value = chosen;
    };
    this.syncers.push(sync);
    sync();
    const type = variable.readable ? variable.type : words(variable.missing ?? "unreadable");
    const label = h(
      "label",
      { class: "check", title: variable.type },
      box,
      h("span", { class: "mono" }, variable.name),
      h("small", {}, type),
    );
    return h("div", { class: "variable" }, label, way);
  }
}
