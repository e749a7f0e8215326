// The page's shared state: the view, the watch that belongs to it, and what the daemon last said.

import { list, type Listing, messageOf } from "./api";
import type * as R from "./records";
import { recall, remember } from "./storage";
import { hasWatch, NO_WATCH, pick, type View, ViewStore, watchParams } from "./view";
import { sleep, Watch } from "./watch";

const DRAW_MS = 250; // However fast events come, the page is drawn at most this often.
const POLL_MS = 2000;

export class Session {
  readonly view = new ViewStore();
  watch?: Watch;
  /** Takes the place of `watch` once it is ready, so that a mistyped filter ends nothing. */
  pending?: Watch;
  refusal = "";
  /** The watch's total when the display was frozen. */
  pausedAt?: number;

  statuses: R.Status[] = [];
  probes: R.Probe[] = [];
  /** The daemon's figures for `watch`, if it has told them. */
  stream?: R.StreamInfo;
  /** Why a daemon cannot be asked. */
  trouble = "";

  private readonly drawers: (() => void)[] = [];

  constructor(readonly info: R.Info) {
    this.view.on(
      ["host", "exec", "only", "of", "event", "spec", "frequency", "filter", "stack", "budget"],
      () => this.dropOtherWatch(),
    );
    this.view.on(["host"], () => void this.refresh());
    // A link arms nothing until it is asked to. A reload goes on with what this tab was watching.
    if (recall("sessionStorage", "watching") === this.key()) this.start();
    void this.drawForever();
    void this.poll();
  }

  onDraw(drawer: () => void): void {
    this.drawers.push(drawer);
  }

  draw(): void {
    if (!document.hidden) for (const drawer of this.drawers) drawer();
  }

  /** Watches the view with `change`, which is made only if the daemon accepts it. */
  start(change: Partial<View> = {}): void {
    this.pending?.stop();
    const watch = new Watch(watchParams({ ...this.view.now, ...change }), (refusal) => {
      this.pending = undefined;
      this.refusal = refusal ?? "";
      if (refusal === undefined) {
        this.adopt(watch);
        this.view.set(change, "push");
        remember("sessionStorage", "watching", this.key());
        void this.refresh();
      }
      this.draw();
    });
    this.pending = watch;
    this.refusal = "";
    this.draw();
  }

  /** The same for something else altogether. */
  startOver(change: Partial<View>): void {
    this.start({ ...NO_WATCH, tab: "", ...change });
  }

  stop(): void {
    this.pending?.stop();
    this.pending = undefined;
    this.watch?.stop();
    this.pausedAt = undefined;
    remember("sessionStorage", "watching", "");
    this.draw();
  }

  pause(paused = this.pausedAt === undefined): void {
    this.pausedAt = paused ? (this.pausedAt ?? this.watch?.history.total) : undefined;
    this.draw();
  }

  async refresh(): Promise<void> {
    const host = pick(this.view.now, "host");
    const { watch } = this;
    const id = watch?.phase === "live" ? watch.ready?.stream_id : undefined;
    const problems: string[] = [];
    const items = async <T>(asked: Promise<Listing<T>>) => {
      const listing = await asked.catch((error: unknown) => void problems.push(messageOf(error)));
      problems.push(
        ...(listing?.failures ?? []).map((failure) => `${failure.host ?? ""}: ${failure.message}`),
      );
      return listing?.items ?? [];
    };
    // One after the other, since all tabs share the browser's six connections.
    const statuses = await items(list("status", host));
    const probes = await items(list("probes", host));
    const streams = id === undefined ? [] : await items(list("streams", host));
    if (watch !== this.watch || String(host) !== String(pick(this.view.now, "host"))) return;
    this.statuses = statuses;
    this.probes = probes;
    this.stream = streams.find((stream) => stream.id === id);
    this.trouble = [...new Set(problems)].join("\n");
    this.draw();
  }

  // On a slow machine it draws less often, which leaves most of the time for keys and clicks.
  private async drawForever(): Promise<void> {
    for (let tookMs = 0; ;) {
      await sleep(Math.min(POLL_MS, Math.max(DRAW_MS, 4 * tookMs)));
      await new Promise(requestAnimationFrame);
      const start = performance.now();
      this.draw();
      await sleep(0); // Until the browser has laid it out too.
      tookMs = performance.now() - start;
    }
  }

  private async poll(): Promise<void> {
    for (;;) {
      await sleep(POLL_MS);
      if (!document.hidden) await this.refresh();
    }
  }

  private key(): string {
    return hasWatch(this.view.now) ? JSON.stringify(watchParams(this.view.now)) : "nothing";
  }

  private adopt(watch?: Watch): void {
    this.watch?.stop();
    this.watch = watch;
    this.stream = this.pausedAt = undefined;
  }

  // The URL must always describe what is on the screen.
  private dropOtherWatch(): void {
    this.pending?.stop();
    this.pending = undefined;
    this.refusal = "";
    if (this.watch && JSON.stringify(this.watch.params) !== this.key()) {
      this.adopt();
      remember("sessionStorage", "watching", "");
    }
    this.draw();
  }
}
