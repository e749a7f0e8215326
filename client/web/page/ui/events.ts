// The table of events, newest first, with a line wherever some are left out.

import { baseName, count, fieldValue, timeOfDay, whole, words } from "../model/format";
import { describeLoss, type History, type Row } from "../model/history";
import type { Field, Frame, TraceEvent } from "../model/records";
import type { Session } from "../model/session";
import { arrowKeys, button, type Child, copyButton, fill, h, setText } from "./dom";

const MAX_CELL_CHARACTERS = 300;
const ROW_PIXELS = 23;
const SPARE_ROWS = 4; // Beyond those that fit, so that the table can be scrolled.

function fields(event: TraceEvent, schema: Field[] = []): Child[] {
  const pair = (name: string, kind: string, text: string) =>
    h(
      "span",
      { class: "field" },
      h("span", { class: "muted" }, `${name}=`),
      h("span", { class: kind }, text),
    );
  const present = Object.entries(event.fields).map(([name, value]) => {
    const field = schema.find((each) => each.name === name);
    const text = fieldValue(value, field);
    const cut = text.length > MAX_CELL_CHARACTERS || event.truncated?.includes(name);
    return pair(
      name,
      field?.kind === "string" ? "literal" : "",
      text.slice(0, MAX_CELL_CHARACTERS) + (cut ? "…" : ""),
    );
  });
  const missing = Object.entries(event.missing ?? {}).map(([name, reason]) =>
    pair(name, "missing", `missing: ${words(reason)}`),
  );
  return [...present, ...missing].flatMap((element) => [element, " "]);
}

function frameLine({ function: name, address, file, line, module }: Frame) {
  const where = file ? `${baseName(file)}:${line ?? ""}` : baseName(module ?? "");
  return h("li", {}, name ?? address ?? "[unknown]", " ", h("span", { class: "muted" }, where));
}

export class Events {
  private readonly body = h("tbody");
  private readonly coverage = h("p", { id: "coverage", class: "coverage" });
  private readonly details = h("dialog", { id: "details", "aria-label": "Event" });
  private readonly columns = ["Time", "Process", "CPU", "Event", "Fields"];
  private readonly head = h(
    "thead",
    {},
    h("tr", {}, ...this.columns.map((name) => h("th", { class: name.toLowerCase() }, name))),
  );
  private readonly table = h("table", { id: "events", class: "events" }, this.head, this.body);
  private readonly scroller = h("div", { class: "scroll" }, this.table);
  readonly element = h("div", { class: "panel" }, this.coverage, this.scroller, this.details);
  private readonly shown = new WeakMap<Element, TraceEvent>();
  private history?: History;
  /** The history's rows, newest first, as of the pause if there is one. */
  private rows: Row[] = [];
  private drawn = new Map<Row, HTMLElement>();
  private fitting = 0;
  private wasPaused = false;

  constructor(private readonly session: Session) {
    arrowKeys(this.body, "tr.event");
    // A row must hold still to be read or clicked.
    const hold = () => {
      if (session.watch?.phase !== "ended") session.pause(true);
    };
    this.body.addEventListener("focusin", hold);
    this.scroller.addEventListener("scroll", () => {
      if (this.scroller.scrollTop > 0) hold();
    });
    new ResizeObserver(() => {
      this.fitting = Math.ceil(this.scroller.clientHeight / ROW_PIXELS);
    }).observe(this.scroller);
    this.body.addEventListener("click", ({ target }) => {
      if (getSelection()?.isCollapsed !== false) this.open(target);
    });
    this.body.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.open(event.target);
    });
  }

  draw(): void {
    const { watch, pausedAt } = this.session;
    if (!watch) return;
    const { history } = watch;
    const { total, skipped } = history;
    const paused = pausedAt !== undefined;
    const isNew = history !== this.history;
    if (isNew || !paused) this.rows = [...history.rows].reverse();
    if (isNew || (this.wasPaused && !paused)) this.scroller.scrollTop = 0;
    [this.history, this.wasPaused] = [history, paused];
    // While rows come and go, making those that are out of sight would be most of the page's work.
    const still = paused || watch.phase === "ended";
    const wanted = still ? this.rows : this.rows.slice(0, this.fitting + SPARE_ROWS);
    this.drawRows(wanted);

    const listed = wanted.filter((record) => record.type === "event").length;
    const sentences = [
      total === 0
        ? "No events yet."
        : listed === total
          ? `Showing all of ${count(total, "event")}.`
          : `Showing ${whole(listed)} of ${count(total, "event")}.`,
      pausedAt !== undefined && `Paused: ${whole(total - pausedAt)} have come since.`,
      wanted.length < this.rows.length && "Scroll or pause for more.",
      skipped > 0 &&
        `${whole(skipped)} came too fast to list; the charts count them all. A filter finds the rare ones.`,
    ];
    setText(this.coverage, sentences.filter(Boolean).join(" "));
  }

  /** Rows that stay keep their elements, and so the focus. */
  private drawRows(rows: Row[]): void {
    const drawn = new Map(rows.map((row) => [row, this.drawn.get(row) ?? this.row(row)]));
    for (const [row, element] of this.drawn) if (!drawn.has(row)) element.remove();
    let next = this.body.firstElementChild;
    for (const element of drawn.values()) {
      if (element === next) next = next.nextElementSibling;
      else this.body.insertBefore(element, next);
    }
    this.drawn = drawn;
  }

  private row(record: Row) {
    if (record.type !== "event") {
      const text =
        record.type === "lost"
          ? describeLoss(record)
          : `${count(record.count, "event")} not listed`;
      return h("tr", { class: record.type }, h("td", { colspan: this.columns.length }, text));
    }
    const task =
      (record.host ? `${record.host} ` : "") +
      String(record.pid) +
      (record.tid === record.pid ? "" : `/${record.tid}`);
    const row = h(
      "tr",
      { class: "event", tabindex: -1 },
      h("td", { class: "muted" }, timeOfDay(record.time, 6)),
      h(
        "td",
        { title: `${record.comm} ${task}` },
        record.comm,
        " ",
        h("span", { class: "muted" }, task),
      ),
      h("td", { class: "muted" }, String(record.cpu)),
      h("td", { title: record.probe }, record.probe),
      h("td", {}, ...fields(record, this.history?.schemas.get(record.probe))),
    );
    this.shown.set(row, record);
    return row;
  }

  private open(target: EventTarget | null): void {
    const row = target instanceof Element && target.closest("tr");
    const event = row && this.shown.get(row);
    if (!event) return;
    const { stack, ...rest } = event;
    fill(
      this.details,
      h("h2", { class: "mono" }, `${event.probe} at ${timeOfDay(event.time, 9)}`),
      h("pre", { tabindex: 0 }, JSON.stringify(rest, null, 2)),
      stack && h("ol", { class: "mono", "aria-label": "Call stack" }, ...stack.map(frameLine)),
      h(
        "div",
        { class: "row" },
        button({ autofocus: true }, () => this.details.close(), "Close"),
        copyButton("Copy JSON", () => JSON.stringify(event)),
      ),
    );
    this.details.showModal();
  }
}
