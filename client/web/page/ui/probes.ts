// The probes of this view and of the daemon, with their state and cost.

import { call, messageOf, type Params } from "../model/api";
import { baseName, compact, percent, whole } from "../model/format";
import type { Probe } from "../model/records";
import type { Session } from "../model/session";
import { NO_PLACE } from "../model/view";
import { badge, button, errorBox, fill, h, refill, setText } from "./dom";

const MAX_LISTED = 200;
const COLUMNS = ["Probe", "State", "Hits/s", "Cost", "Lifetime", "Spec", "File", "Actions"];

export class Probes {
  private readonly body = h("tbody");
  private readonly coverage = h("p", { class: "coverage" });
  private readonly outcome = h("div");
  private readonly table = h(
    "table",
    { id: "probes" },
    h("thead", {}, h("tr", {}, ...COLUMNS.map((name) => h("th", {}, name)))),
    this.body,
  );
  readonly element = h(
    "div",
    { class: "panel" },
    this.coverage,
    this.outcome,
    h("div", { class: "scroll" }, this.table),
  );

  constructor(private readonly session: Session) {}

  draw(): void {
    const { probes, watch, stream } = this.session;
    const last = watch?.history.seconds.at(-1);
    // The daemon knows a private probe's cost only as a part of its stream's.
    const own = (watch?.phase === "live" ? (watch.ready?.probes ?? []) : []).map((probe) => ({
      ...probe,
      lifetime: "",
      state: stream?.throttled?.includes(probe.name)
        ? "throttled"
        : watch?.history.isUnarmed(probe.name)
          ? "unarmed"
          : "armed",
      hits_per_second: last?.probes.find((each) => each.probe === probe.name)?.count ?? 0,
    }));
    const all = [
      ...own,
      ...[...probes].sort((a, b) => Number(b.state !== "idle") - Number(a.state !== "idle")),
    ];
    const cut = all.length > MAX_LISTED ? ` Showing ${MAX_LISTED}; search for the others.` : "";
    setText(
      this.coverage,
      `${whole(probes.length)} in the daemon, and ${whole(own.length)} for this view alone. An idle probe costs nothing.${cut}`,
    );
    refill(this.body, all.slice(0, MAX_LISTED), () =>
      all.slice(0, MAX_LISTED).map((probe) => this.row(probe)),
    );
  }

  private row(probe: Probe) {
    const { session } = this;
    const shared = probe.lifetime !== "";
    const name = (probe.host ? `${probe.host} ` : "") + probe.name;
    const action = (label: string, act: () => void) =>
      button(
        { class: "quiet", "data-key": `${label} ${name}`, "aria-label": `${label} ${name}` },
        act,
        label,
      );
    return h(
      "tr",
      {},
      h("td", { class: "mono" }, name),
      h(
        "td",
        {},
        badge(probe.state),
        probe.state_reason && h("div", { class: "muted" }, probe.state_reason),
      ),
      h("td", {}, compact(probe.hits_per_second)),
      h("td", {}, shared ? percent(probe.cpu_share) : "–"),
      h("td", { title: probe.owner }, probe.lifetime || "this view"),
      h("td", { class: "mono" }, probe.spec),
      h("td", { title: probe.file }, baseName(probe.file ?? "kernel")),
      h(
        "td",
        {},
        shared && action("Watch", () => session.startOver({ ...NO_PLACE, event: [probe.name] })),
        shared &&
          session.info.allow_probes &&
          probe.lifetime !== "configured" &&
          action("Remove", () => void this.remove(probe)),
      ),
    );
  }

  private async remove({ name, host }: Probe): Promise<void> {
    if (!confirm(`Remove the probe ${name} for everyone?`)) return;
    try {
      await call("DELETE", "probes", [
        ["name", name],
        ...(host ? ([["host", host]] as Params) : []),
      ]);
      fill(this.outcome);
      await this.session.refresh();
    } catch (error) {
      fill(this.outcome, errorBox(messageOf(error)));
    }
  }
}
