// The top bar: which daemon this is and how it is, the theme, and the list of keys.

import type { Session } from "../model/session";
import { recall, remember } from "../model/storage";
import { badge, button, copyButton, h, refill, select } from "./dom";

const THEMES = [
  ["", "System theme"],
  ["light", "Light"],
  ["dark", "Dark"],
] as const;

export function applyTheme(choice = recall("localStorage", "theme")): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.theme = choice || system;
}

function themeChooser() {
  const chooser = select({ id: "theme", "aria-label": "Theme" }, THEMES, (choice) => {
    remember("localStorage", "theme", choice);
    applyTheme(choice);
  });
  chooser.value = recall("localStorage", "theme");
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
    applyTheme(chooser.value),
  );
  return chooser;
}

export function header(session: Session, showKeys: () => void) {
  const daemon = h("div", { id: "daemon", class: "daemon" });
  session.onDraw(() => {
    const { statuses, trouble } = session;
    const [first] = statuses;
    const where = statuses.length > 1 ? `${statuses.length} hosts` : first?.machine;
    const detail =
      statuses.length === 1 && first && `Linux ${first.kernel_release} · ${first.identity}`;
    const activity = statuses.flatMap((status) => status.activities).join("; ");
    refill(daemon, [where, detail, activity, trouble], () => [
      (trouble || first) && badge(first ? (trouble ? "degraded" : "connected") : "unreachable"),
      h("strong", {}, where),
      h("span", { class: "muted" }, activity || detail),
    ]);
  });
  const readOnly = "Start tracectl serve with --allow-probes to place probes from here";
  return h(
    "header",
    { class: "top" },
    h(
      "a",
      { class: "brand", href: "#", title: `tracerd ${session.info.version}` },
      h("img", { src: "icon.svg", alt: "" }),
      h("h1", {}, "tracerd"),
    ),
    daemon,
    !session.info.allow_probes &&
      h("span", { id: "read-only", class: "badge", title: readOnly }, "read-only"),
    copyButton("Copy link", () => location.href, {
      title: "This view's URL, which holds no token",
    }),
    themeChooser(),
    button({ "aria-label": "Keyboard shortcuts", title: "Keyboard shortcuts (?)" }, showKeys, "?"),
  );
}
