// A watch at a glance: its state, rate, count, cost and loss. They go on while the display is paused.

import { count, percent, whole } from "../model/format";
import type { Session } from "../model/session";
import type { Watch } from "../model/watch";
import { h, setText } from "./dom";

type Reading = [value: string, detail: string, tone?: "good" | "warning" | "bad"];

function state({ stream, probes }: Session, watch: Watch): Reading {
  if (watch.phase === "ended") return ["Stopped", "nothing is armed"];
  if (watch.phase !== "live") return ["Reconnecting", "events are being missed", "bad"];
  if (watch.silent) return ["No answer", "the daemon has gone silent", "bad"];
  if (stream?.state === "throttled")
    return ["Throttled", "over budget, so armed in turns", "warning"];
  const events = watch.ready?.events ?? [];
  const unwell = probes.find((probe) => probe.state_reason && events.includes(probe.name));
  if (unwell) return ["Not armed", `${unwell.name} is ${unwell.state}`, "warning"];
  if (watch.history.gaps.some((gap) => gap.to === undefined))
    return ["Not armed", "the log says why", "warning"];
  return ["Armed", count(events.length, "event source"), "good"];
}

function rate(_: Session, { history, phase, silent }: Watch): Reading {
  const last = history.seconds.at(-1);
  const peak = Math.max(0, ...history.seconds.map((second) => second.events));
  return [
    last && phase === "live" && !silent ? `${whole(last.events)}/s` : "–",
    `peak ${whole(peak)}/s`,
  ];
}

function events({ stream, view }: Session, { history }: Watch): Reading {
  if (!view.now.filter) return [whole(history.total), "since the start"];
  if (!stream) return [whole(history.total), "that pass the filter"];
  const undecided = stream.undecided ? `, ${whole(stream.undecided)} for a missing field` : "";
  return [whole(history.total), `${whole(stream.filtered)} filtered out${undecided}`];
}

function cost({ stream, view, info }: Session): Reading {
  if (!stream)
    return [
      "–",
      info.hosts.length > 1 && !view.now.host ? "choose one host to see it" : "of one CPU",
    ];
  const budget = stream.budget === undefined ? "no budget" : `budget ${percent(stream.budget)}`;
  return [
    percent(stream.cpu_share),
    `of one CPU, ${budget}`,
    stream.state === "throttled" ? "warning" : undefined,
  ];
}

function loss(_: Session, { history }: Watch): Reading {
  const { lost, gapCount, total } = history;
  if (lost === 0 && gapCount === 0) return ["0", "and no gaps"];
  const causes = [
    lost > 0 && `${percent(lost / (lost + total))} lost`,
    gapCount > 0 && count(gapCount, "gap"),
  ];
  return [
    whole(lost),
    `incomplete: ${causes.filter(Boolean).join(", ")}`,
    lost > 0 ? "bad" : "warning",
  ];
}

const TILES = { State: state, Rate: rate, Events: events, Cost: cost, Lost: loss };

export function tiles(session: Session) {
  const elements = Object.entries(TILES).map(([label, read]) => {
    const value = h("dd", { id: `tile-${label.toLowerCase()}`, class: "figure" });
    const detail = h("dd", { id: `tile-${label.toLowerCase()}-detail`, class: "muted" });
    const tile = h("div", { class: "card tile" }, h("dt", {}, label), value, detail);
    session.onDraw(() => {
      if (!session.watch) return;
      const [figure, explanation, tone] = read(session, session.watch);
      setText(value, figure);
      setText(detail, explanation);
      detail.title = explanation;
      tile.dataset.tone = tone ?? "";
    });
    return tile;
  });
  return h("dl", { class: "tiles" }, ...elements);
}
