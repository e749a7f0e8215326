// Keyboard shortcuts, and the dialog that lists them.

import { button, h } from "./dom";

// Each key works a control by its id, so it is off whenever that control is hidden or disabled.
const SHORTCUTS = [
  ["/", "search", "Search"],
  ["w", "watch", "Watch the chosen line"],
  ["f", "filter", "Filter"],
  ["p", "pause", "Pause or resume the display"],
  ["s", "run", "Stop or start"],
  ["1", "tab-events", "Events"],
  ["2", "tab-flame", "Flame graph"],
  ["3", "tab-probes", "Probes"],
  ["4", "tab-log", "Log"],
] as const;

const OTHER_KEYS = [
  ["↑ ↓ ← →", "Move among results, lines, events, tabs and frames"],
  ["Enter", "Choose, open or zoom in"],
  ["Esc", "Leave a field, close or zoom out"],
  ["?", "This list"],
] as const;

/** Returns the dialog. */
export function installKeys(): HTMLDialogElement {
  const rows = [...SHORTCUTS.map(([key, , text]) => [key, text]), ...OTHER_KEYS];
  const dialog = h(
    "dialog",
    { id: "keys", "aria-label": "Keyboard shortcuts" },
    h("h2", {}, "Keyboard shortcuts"),
    h(
      "dl",
      {},
      ...rows.flatMap(([key, text]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, text)]),
    ),
    button({}, () => dialog.close(), "Close"),
  );
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
      return;
    const { target } = event;
    if (target instanceof HTMLElement && target.matches('input[type="text"], textarea, select')) {
      if (event.key === "Escape") target.blur();
      return;
    }
    const id = SHORTCUTS.find(([key]) => key === event.key)?.[1];
    const control = id && document.getElementById(id);
    if (event.key === "?") dialog.showModal();
    if (!control || control.offsetParent === null) return;
    event.preventDefault();
    control.focus();
    if (control instanceof HTMLInputElement) control.select();
    else control.click();
  });
  return dialog;
}
