// One subscription: its connection, which is made again when it breaks, and what it has received.

import { ApiError, messageOf, type Params, watch } from "./api";
import { count, words } from "./format";
import { History } from "./history";
import type * as R from "./records";

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 5000;
const SILENCE_MS = 5000; // The server sends a tick each second.

const END_REASONS = new Map([
  ["target_exited", "The traced process has exited."],
  ["cancelled", "Someone cancelled the stream."],
  ["probes_removed", "Its probes were removed."],
  ["access_withdrawn", "The right to this stream was withdrawn."],
]);

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export class Watch {
  readonly history = new History();
  phase: "starting" | "live" | "reconnecting" | "ended" = "starting";
  /** Why it is reconnecting or has ended. */
  reason = "";
  ready?: R.Ready;
  private heardAt = 0;
  private readonly controller = new AbortController();

  /** `settled` is called once: when the stream is ready, or with the reason for its refusal. */
  constructor(
    readonly params: Params,
    private readonly settled: (refusal?: string) => void,
  ) {
    void this.run();
  }

  get silent(): boolean {
    return this.phase === "live" && performance.now() - this.heardAt > SILENCE_MS;
  }

  stop(reason = ""): void {
    if (this.phase === "ended") return;
    this.phase = "ended";
    this.reason = reason;
    this.history.note(false, reason || "Stopped.");
    this.controller.abort();
  }

  private async run(): Promise<void> {
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(2 * delay, LAST_RETRY_MS)) {
      this.reason = "the connection to tracectl serve broke";
      try {
        await watch([...this.params, ["int64", "string"]], this.controller.signal, (m) =>
          this.take(m),
        );
      } catch (error) {
        if (this.phase === "ended") return;
        this.reason = messageOf(error);
        const passing = error instanceof ApiError && (error.status === 0 || error.status >= 500);
        if (!passing && this.phase !== "starting") this.stop(this.reason);
      }
      if (this.phase === "starting") {
        this.stop(this.reason);
        this.settled(this.reason);
      }
      if (this.phase === "ended") return;
      if (this.phase === "live") {
        this.phase = "reconnecting";
        this.history.note(true, `Not receiving: ${this.reason}`);
        this.history.interrupt();
        delay = FIRST_RETRY_MS;
      }
      await sleep(delay);
    }
  }

  private take(message: R.Message): void {
    this.heardAt = performance.now();
    if (message.type === "ready") this.begin(message);
    else if (message.type === "summary") this.finish(message);
    else if (message.type === "error") this.reason = message.message;
    else this.history.take(message);
  }

  private begin(ready: R.Ready): void {
    const first = this.phase === "starting";
    this.phase = "live";
    this.ready = ready;
    this.history.note(
      false,
      first ? `Armed ${count(ready.events.length, "event source")}.` : "Receiving again.",
    );
    if (!first) return;
    for (const { name, notes, uncovered } of ready.probes ?? []) {
      for (const note of notes) this.history.note(false, `${name}: ${note}`);
      for (const site of uncovered)
        this.history.note(true, `${name}: not covered: ${site.location}: ${site.reason}`);
    }
    this.settled();
  }

  private finish({ end_reason: reason, missed }: R.Summary): void {
    if (missed) this.history.note(true, `The kernel missed ${count(missed, "hit")}.`);
    if (reason === "shutdown") this.reason = "the daemon has stopped";
    else this.stop(END_REASONS.get(reason) ?? `The stream has ended: ${words(reason)}.`);
  }
}
