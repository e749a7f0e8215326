// What is watched, and the controls for it: filter, stacks, pause and stop.

import type { Session } from "../model/session";
import { command } from "../model/spec";
import { BUDGETS, hasWatch, pick, targetParams, type View, watchParams } from "../model/view";
import { button, copyButton, h, refill, select, setText, textInput } from "./dom";

function subjects(view: View): string[] {
  return [
    ...view.spec,
    ...view.event,
    ...(view.frequency ? [`CPU samples at ${view.frequency} Hz`] : []),
  ];
}

function filterForm(session: Session) {
  const input = textInput({
    id: "filter",
    class: "mono",
    "aria-label": "Filter",
    placeholder: 'Filter, such as: size > 4096 && comm ~ "nginx*"',
    title: "The daemon applies this to every event, for the charts too. Enter applies it (f).",
  });
  const form = h("form", { class: "filter" }, input);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    session.start({ filter: input.value.trim() });
  });
  session.view.on(
    ["filter", "event", "spec", "frequency"],
    () => (input.value = session.view.now.filter),
  );
  session.onDraw(() =>
    form.classList.toggle("unapplied", input.value.trim() !== session.view.now.filter),
  );
  return form;
}

export function toolbar(session: Session) {
  const { view } = session;
  const running = () =>
    session.pending !== undefined || (session.watch?.phase ?? "ended") !== "ended";
  const what = h("div", { id: "subject", class: "subject" });
  const stack = h("input", { id: "stack", type: "checkbox" });
  stack.addEventListener("change", () => session.start({ stack: stack.checked ? "1" : "" }));
  const budget = select(
    {
      id: "budget",
      "aria-label": "Budget",
      title: "The share of one CPU that the probes may take from the traced programs",
    },
    BUDGETS,
    (value) => session.start({ budget: value }),
  );
  const pause = button({ id: "pause", title: "Freeze the display; counting goes on (p)" }, () =>
    session.pause(),
  );
  const run = button({ id: "run", title: "Disarm or arm the probes (s)" }, () =>
    running() ? session.stop() : session.start(),
  );
  const copy = copyButton("Copy command", () => command("trace", watchParams(view.now)), {
    title: "The same in a terminal",
  });
  const element = h(
    "div",
    { class: "toolbar" },
    h("div", { class: "row" }, what, copy),
    h(
      "div",
      { class: "row" },
      filterForm(session),
      h("label", { class: "check" }, stack, "Call stacks"),
      budget,
      pause,
      run,
    ),
  );
  session.onDraw(() => {
    element.hidden = !hasWatch(view.now);
    const where = [
      ...(view.now.spec.length > 0 ? pick(view.now, "exec") : []).map(([, path]) => path),
      ...targetParams(view.now).map((pair) => pair.join(" ")),
    ];
    refill(what, [subjects(view.now), where], () => [
      ...subjects(view.now).map((subject) => h("code", { class: "chip" }, subject)),
      h("span", { class: "muted" }, `in ${where.join(", ") || "the whole machine"}`),
    ]);
    if (!session.pending) stack.checked = view.now.stack !== "";
    if (!session.pending && budget.value !== view.now.budget) budget.value = view.now.budget;
    budget.hidden = !session.info.allow_probes && !view.now.budget;
    setText(pause, session.pausedAt === undefined ? "Pause" : "Resume");
    pause.classList.toggle("primary", session.pausedAt !== undefined);
    pause.disabled = !running() && session.pausedAt === undefined;
    setText(run, running() ? "Stop" : "Start");
    run.classList.toggle("primary", !running());
  });
  return element;
}
