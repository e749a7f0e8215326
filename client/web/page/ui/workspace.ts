// The main area: the source, and under it the watch with its tiles, charts and tabs.

import type { Session } from "../model/session";
import { hasWatch } from "../model/view";
import { Charts } from "./charts";
import { arrowKeys, button, type Child, errorBox, fill, h, refill } from "./dom";
import { Events } from "./events";
import { Flame } from "./flame";
import { Log } from "./log";
import { Probes } from "./probes";
import { Source } from "./source";
import { tiles } from "./tiles";
import { toolbar } from "./toolbar";

const STEPS = [
  ["Find a function", "Choose a process or name a program on the left, and search."],
  ["Click a line", "Tick the variables that you want to see there."],
  ["Watch", "Values, rates and latency appear live. The program is not changed or restarted."],
];

function tabs(session: Session) {
  const { view } = session;
  const panels = [
    { id: "events", label: "Events", panel: new Events(session) },
    { id: "flame", label: "Flame graph", panel: new Flame(session) },
    { id: "probes", label: "Probes", panel: new Probes(session) },
    { id: "log", label: "Log", panel: new Log(session) },
  ];
  const list = h("div", { class: "tabs", role: "tablist" });
  arrowKeys(list, "button", "horizontal");
  const buttons = panels.map(({ id, label, panel }) => {
    const tab = button(
      { id: `tab-${id}`, role: "tab", tabindex: -1 },
      () => view.set({ tab: id }),
      label,
    );
    panel.element.setAttribute("role", "tabpanel");
    panel.element.setAttribute("aria-labelledby", tab.id);
    session.onDraw(() => {
      const chosen = session.watch
        ? (panels.find((each) => each.id === view.now.tab)?.id ?? "events")
        : "probes";
      tab.hidden = !session.watch && id !== "probes";
      tab.ariaSelected = String(id === chosen);
      if (!list.matches(":focus-within")) tab.tabIndex = id === chosen ? 0 : -1;
      panel.element.hidden = id !== chosen;
      if (id === chosen) panel.draw();
    });
    return tab;
  });
  fill(list, ...buttons);
  const element = h(
    "section",
    { class: "card tabbed" },
    list,
    ...panels.map(({ panel }) => panel.element),
  );
  session.onDraw(() => (element.hidden = !session.watch && session.probes.length === 0));
  return element;
}

function messages(session: Session) {
  const element = h("div", { id: "messages", class: "messages", role: "status" });
  const remark = (text: string) => h("div", { class: "callout" }, text);
  session.onDraw(() => {
    const { trouble, refusal, pending, watch, view } = session;
    const waiting = hasWatch(view.now) && !watch && !pending;
    refill(
      element,
      [trouble, refusal, !pending, waiting, watch?.phase, watch?.phase === "ended" && watch.reason],
      (): Child[] => [
        trouble && errorBox(trouble),
        refusal && errorBox(refusal),
        pending && remark("Arming the probes…"),
        waiting &&
          remark("Nothing is armed yet. Check what this view would trace, and press Start."),
        watch?.phase === "ended" && watch.reason && remark(watch.reason),
      ],
    );
  });
  return element;
}

export function workspace(session: Session) {
  const steps = STEPS.map(([title, text]) =>
    h("li", {}, h("strong", {}, title), h("span", { class: "muted" }, text)),
  );
  const welcome = h(
    "section",
    { id: "welcome", class: "card welcome" },
    h("h2", {}, "See what a running program is doing"),
    h("ol", {}, ...steps),
  );
  const live = h("div", { class: "live" });
  // Before the charts are drawn, since they measure themselves.
  session.onDraw(() => {
    welcome.hidden = session.view.now.fn !== "" || hasWatch(session.view.now);
    live.hidden = !session.watch;
  });
  fill(live, tiles(session), new Charts(session).element);
  session.view.on(["fn", "tab", "span", "value"], () => session.draw());
  const controls = toolbar(session);
  const main = h(
    "main",
    {},
    new Source(session).element,
    controls,
    messages(session),
    welcome,
    live,
    tabs(session),
  );
  // In a low window, the source would otherwise hide what has just been started.
  let shown = session.watch;
  session.onDraw(() => {
    if (session.watch && session.watch !== shown) controls.scrollIntoView();
    shown = session.watch;
  });
  return main;
}
