// What a watch has received, within fixed bounds.

import { count, words } from "./format";
import { FlameTree } from "./flame_tree";
import type * as R from "./records";

export const MAX_ROWS = 500;
export const MAX_SECONDS = 900;
const MAX_NOTES = 200;
const MAX_GAPS = 2000;

/** A line of the event table. */
export type Row = R.TraceEvent | R.Skipped | R.Lost;

export interface Second {
  /** Since 1970. */
  time: number;
  events: number;
  lost: number;
  probes: R.Tick["probes"];
  values: R.ValueSummary[];
}

/** Time that was not covered, in seconds since 1970. */
export interface Uncovered {
  from: number;
  to?: number;
}

export interface Note {
  time: string;
  warning: boolean;
  text: string;
}

const LOSS_CAUSES = new Map([
  ["ring", "a CPU's ring was full; narrow the target, or raise tracerd's --ring-size"],
  ["queue", "tracectl serve read them too slowly; add a filter"],
  ["decode", "their records could not be decoded"],
  ["network", "the connection to the daemon broke"],
]);

export const describeLoss = (lost: R.Lost) =>
  `${count(lost.count, "event")} lost: ${LOSS_CAUSES.get(lost.stage) ?? lost.stage}`;

const secondsOf = (time: string) => Date.parse(time) / 1000;

function append<T>(items: T[], item: T, limit: number): void {
  if (items.push(item) > limit) items.shift();
}

export class History {
  readonly schemas = new Map<string, R.Field[]>();
  readonly rows: Row[] = [];
  readonly seconds: Second[] = [];
  readonly gaps: Uncovered[] = [];
  readonly notes: Note[] = [];
  readonly recentStacks = new FlameTree("recent");
  readonly allStacks = new FlameTree("all");
  /** Events that came one by one, and those that came only as a count. */
  received = 0;
  skipped = 0;
  lost = 0;
  gapCount = 0;
  noteCount = 0;
  tickCount = 0;
  /** Numeric fields beyond the number for which the server keeps quantiles. */
  fieldsOmitted = 0;
  private readonly openGaps = new Map<string, Uncovered>();

  get total(): number {
    return this.received + this.skipped;
  }

  take(message: Exclude<R.Message, R.Ready | R.Summary | R.Failure>): void {
    switch (message.type) {
      case "schema":
        this.schemas.set(message.probe, message.fields);
        return;
      case "event":
        this.received++;
        break;
      case "skipped":
        this.skipped += message.count;
        break;
      case "lost":
        this.lost += message.count;
        this.note(true, from(message) + describeLoss(message), message.time);
        break;
      case "tick":
        this.takeTick(message);
        return;
      case "gap":
        this.takeGap(message);
        return;
      case "notice":
        this.note(false, from(message) + message.message, message.time);
        return;
      default:
        return; // A later version's.
    }
    append(this.rows, message, MAX_ROWS);
  }

  note(warning: boolean, text: string, time = new Date().toISOString()): void {
    this.noteCount++;
    append(this.notes, { time, warning, text }, MAX_NOTES);
  }

  isUnarmed(probe: string): boolean {
    return [...this.openGaps.keys()].some((key) => key.endsWith(`/${probe}`));
  }

  /** The stream broke off. Nothing is known from its last second until the next one comes. */
  interrupt(): void {
    const last = this.seconds.at(-1);
    if (!last) return;
    for (const gap of this.openGaps.values()) gap.to = last.time + 1;
    this.openGaps.clear();
    this.openGap("", last.time + 1);
  }

  private openGap(key: string, start: number): Uncovered {
    const gap = { from: start };
    this.gapCount++;
    this.openGaps.set(key, gap);
    append(this.gaps, gap, MAX_GAPS);
    return gap;
  }

  private takeGap(gap: R.Gap): void {
    const key = `${gap.host ?? ""}/${gap.probe}`;
    const known = this.openGaps.get(key);
    if (!known) this.note(true, `${from(gap)}not armed (${words(gap.reason)})`, gap.from);
    const open = known ?? this.openGap(key, secondsOf(gap.from));
    if (gap.to === undefined) return;
    open.to = secondsOf(gap.to);
    this.openGaps.delete(key);
    this.note(false, `${from(gap)}armed again after ${(open.to - open.from).toFixed(3)} s`, gap.to);
  }

  private takeTick(tick: R.Tick): void {
    const time = secondsOf(tick.from);
    const interruption = this.openGaps.get("");
    if (interruption) interruption.to = time;
    this.openGaps.delete("");
    // A chart needs rising times, and the daemon's clock may have been set back.
    while ((this.seconds.at(-1)?.time ?? -Infinity) >= time) this.seconds.pop();
    const { events, lost, probes, values } = tick;
    append(this.seconds, { time, events, lost, probes, values }, MAX_SECONDS + 1);
    this.recentStacks.add(tick.flame);
    this.allStacks.add(tick.flame);
    this.fieldsOmitted = tick.fields_omitted ?? 0;
    this.tickCount++;
  }
}

function from({ host, probe }: { host?: string; probe?: string }): string {
  return (host ? `${host}: ` : "") + (probe ? `${probe}: ` : "");
}
