// What has happened to a watch: losses, gaps, notices and broken connections.

import { timeOfDay, whole } from "../model/format";
import type { Session } from "../model/session";
import { h, refill } from "./dom";

export class Log {
  private readonly list = h("ol", {
    id: "log",
    class: "log scroll",
    tabindex: 0,
    "aria-label": "Log",
  });
  readonly element = h("div", { class: "panel" }, this.list);

  constructor(private readonly session: Session) {}

  draw(): void {
    const { notes = [], noteCount = 0 } = this.session.watch?.history ?? {};
    refill(this.list, [notes[0], noteCount], () => [
      ...notes
        .map(({ time, warning, text }) =>
          h(
            "li",
            { class: warning && "warning" },
            h("time", { class: "mono muted" }, timeOfDay(time, 3)),
            text,
          ),
        )
        .reverse(),
      noteCount > notes.length &&
        h(
          "li",
          { class: "muted" },
          `${whole(noteCount - notes.length)} older entries are not kept.`,
        ),
    ]);
  }
}
