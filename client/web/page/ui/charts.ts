// The rate of each probe, and the quantiles of a duration or of any other number, second by second.

import { compact, duration } from "../model/format";
import { type History, MAX_SECONDS, type Second } from "../model/history";
import type { Session } from "../model/session";
import { h, refill, select, setText } from "./dom";
import { Plot, type Series } from "./plot";

const MAX_LINES = 5;
const SPANS = [
  ["", "1 min"],
  ["300", "5 min"],
  [String(MAX_SECONDS), "15 min"],
] as const;
const QUANTILES = [
  ["p50", "--series-0"],
  ["p90", "--series-1"],
  ["p99", "--series-2"],
  ["max", "--series-5"],
] as const;

type Window = (Second | undefined)[];

function rateSeries(window: Window, events: string[]): Series[] {
  const totals = new Map(events.length <= MAX_LINES ? events.map((name) => [name, 0]) : []);
  for (const { probe, count } of window.flatMap((second) => second?.probes ?? []))
    totals.set(probe, (totals.get(probe) ?? 0) + count);
  const busiest = [...totals]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_LINES)
    .map(([name]) => name)
    .sort();
  const of = (second: Second, name: string) =>
    second.probes.find(({ probe }) => probe === name)?.count ?? 0;
  const line = (label: string, colour: string, read: (second: Second) => number): Series => ({
    label,
    colour,
    values: window.map((second) => (second ? read(second) : null)),
  });
  const extras = [
    line("all others", "--series-5", (second) =>
      busiest.reduce((rest, name) => rest - of(second, name), second.events),
    ),
    line("lost", "--bad", (second) => second.lost),
  ];
  return [
    ...busiest.map((name, i) => line(name, `--series-${i}`, (second) => of(second, name))),
    ...extras.filter(({ values }) => values.some(Boolean)),
  ];
}

/** The fields that have been summarised, durations first, as "PROBE.FIELD". */
function chartable(history: History): Map<string, boolean> {
  const fields = new Map<string, boolean>();
  for (const { probe, field } of history.seconds.flatMap((second) => second.values)) {
    const key = `${probe}.${field}`;
    if (!fields.has(key))
      fields.set(
        key,
        history.schemas.get(probe)?.find(({ name }) => name === field)?.display === "duration",
      );
  }
  return new Map([...fields].sort((a, b) => Number(b[1]) - Number(a[1])));
}

export class Charts {
  readonly element: HTMLElement;
  private readonly rate = new Plot();
  private readonly values = new Plot();
  private readonly valueTitle = h("h2");
  private readonly remark = h("span", { id: "value-remark", class: "muted path" });
  private readonly field: HTMLSelectElement;
  private drawn: unknown[] = [];
  private frozen: Second[] = [];

  constructor(private readonly session: Session) {
    const { view } = session;
    const span = select({ id: "span", "aria-label": "Time shown" }, SPANS, (value) =>
      view.set({ span: value }),
    );
    view.on(["span"], () => (span.value = view.now.span));
    this.field = select({ id: "value", class: "mono", "aria-label": "Field" }, [], (value) =>
      view.set({ value }),
    );
    this.element = h(
      "div",
      { class: "charts" },
      h(
        "section",
        { id: "rate-chart", class: "card" },
        h(
          "div",
          { class: "card-head" },
          h("h2", {}, "Events per second"),
          h("span", { class: "path" }),
          span,
        ),
        this.rate.element,
      ),
      h(
        "section",
        { id: "value-chart", class: "card" },
        h("div", { class: "card-head" }, this.valueTitle, this.remark, this.field),
        this.values.element,
      ),
    );
    // A sample's only number is its period, which is no latency.
    view.on(["frequency"], () =>
      this.values.element.parentElement?.toggleAttribute("hidden", view.now.frequency !== ""),
    );
    session.onDraw(() => this.draw());
  }

  private draw(): void {
    const { watch, view, pausedAt } = this.session;
    if (!watch) return;
    const { history } = watch;
    const facts = [
      watch,
      pausedAt === undefined ? history.tickCount + history.gapCount : -1,
      view.now.span,
      view.now.value,
    ];
    if (facts.every((fact, i) => fact === this.drawn[i])) return;
    this.drawn = facts;
    if (pausedAt === undefined) this.frozen = [...history.seconds];

    const span = Number(SPANS.find(([value]) => value && value === view.now.span)?.[0] ?? 60);
    const end = this.frozen.at(-1)?.time ?? Math.floor(Date.now() / 1000);
    const times = Array.from({ length: span + 1 }, (_, i) => end - span + i);
    const byTime = new Map(this.frozen.map((second) => [second.time, second]));
    const window = times.map((time) => byTime.get(time));
    this.rate.draw({
      times,
      series: rateSeries(window, watch.ready?.events ?? []),
      gaps: history.gaps,
      format: compact,
    });
    this.drawValues(history, times, window);
  }

  private drawValues(history: History, times: number[], window: Window): void {
    const fields = chartable(history);
    const wanted = this.session.view.now.value;
    const [first = ""] = fields.keys();
    const key = fields.has(wanted) ? wanted : first;
    refill(this.field, [...fields.keys()], () =>
      [...fields.keys()].map((value) => h("option", { value }, value)),
    );
    this.field.value = key;
    this.field.hidden = fields.size === 0;

    const summaries = window.map((second) =>
      second?.values.find(({ probe, field }) => `${probe}.${field}` === key),
    );
    const missing = summaries.reduce((sum, each) => sum + (each?.missing ?? 0), 0);
    setText(this.valueTitle, fields.get(key) === false ? "Values" : "Latency");
    const remarks = [
      fields.size === 0 && "no duration or other number yet",
      missing > 0 && `missing in ${compact(missing)} events`,
      history.fieldsOmitted > 0 && `${history.fieldsOmitted} more fields are over the limit`,
    ];
    setText(this.remark, remarks.filter(Boolean).join("; "));
    const series = QUANTILES.map(([label, colour]) => ({
      label,
      colour,
      values: summaries.map((each) => each?.[label] ?? null),
    }));
    this.values.draw({
      times,
      series,
      gaps: history.gaps,
      format: fields.get(key) ? duration : compact,
    });
  }
}
