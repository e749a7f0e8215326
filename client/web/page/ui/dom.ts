// Builds elements. Text only ever becomes text nodes, so a traced program's cannot become markup.

import { printable } from "../model/format";

export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;

const nodes = (children: Child[]) =>
  children.flatMap((child): (Node | string)[] =>
    !child ? [] : [typeof child === "string" ? printable(child) : child],
  );

export function h<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? "" : printable(String(value)));
  }
  element.append(...nodes(children));
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...nodes(children));
}

/** Leaves equal text alone, so that a selection survives and a screen reader does not repeat it. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== printable(text)) fill(element, text);
}

const drawn = new WeakMap<Element, string>();

/** Fills `element` only if `facts` differ from the last time. The focus returns to the same data-key. */
export function refill(element: Element, facts: unknown, children: () => Child[]): void {
  const key = JSON.stringify(facts);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  const focused = element.querySelector<HTMLElement>(":focus")?.dataset.key;
  fill(element, ...children());
  if (focused === undefined) return;
  const successors = [...element.querySelectorAll<HTMLElement>("[data-key]")];
  successors.find((each) => each.dataset.key === focused)?.focus({ preventScroll: true });
}

export function button(attributes: Attributes, action: () => void, ...children: Child[]) {
  const element = h("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", action);
  return element;
}

export function select(
  attributes: Attributes,
  options: Iterable<readonly [string, string]>,
  choose: (value: string) => void,
) {
  const element = h(
    "select",
    attributes,
    ...[...options].map(([value, label]) => h("option", { value }, label)),
  );
  element.addEventListener("change", () => choose(element.value));
  return element;
}

export const textInput = (attributes: Attributes) =>
  h("input", { type: "text", spellcheck: "false", autocomplete: "off", ...attributes });

export const errorBox = (message: string) =>
  h("div", { class: "callout bad", role: "alert" }, message);

export const badge = (state: string) => h("span", { class: "badge", "data-state": state }, state);

/** Makes the `selector` items of `container` one stop of the Tab key, among which arrows move. */
export function arrowKeys(
  container: HTMLElement,
  selector: string,
  axis: "vertical" | "horizontal" = "vertical",
): void {
  const items = () => [...container.querySelectorAll<HTMLElement>(selector)];
  const [back, forward] =
    axis === "vertical" ? ["ArrowUp", "ArrowDown"] : ["ArrowLeft", "ArrowRight"];
  container.addEventListener("keydown", (event) => {
    const all = items();
    const at = all.findIndex((item) => item === event.target);
    const to = {
      [back]: at - 1,
      [forward]: at + 1,
      PageUp: at - 10,
      PageDown: at + 10,
      Home: 0,
      End: all.length,
    }[event.key];
    if (at < 0 || to === undefined) return;
    event.preventDefault();
    all[Math.max(0, Math.min(all.length - 1, to))]?.focus();
  });
  const makeStop = (stop?: HTMLElement) => {
    for (const item of container.querySelectorAll<HTMLElement>(`${selector}[tabindex="0"]`))
      item.tabIndex = -1;
    if (stop) stop.tabIndex = 0;
  };
  container.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement && target.matches(selector)) makeStop(target);
  });
  // Items begin with tabindex -1, and come and go.
  new MutationObserver(() => {
    const find = (state: string) =>
      container.querySelector<HTMLElement>(selector + state) ?? undefined;
    makeStop(
      find(":focus") ?? find('[aria-current="true"]') ?? find('[aria-selected="true"]') ?? find(""),
    );
  }).observe(container, { childList: true, subtree: true });
}

/** A button that copies. The clipboard exists only on loopback and with TLS; elsewhere it shows the text. */
export function copyButton(label: string, text: () => string, attributes: Attributes = {}) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      setText(element, "Copied");
      setTimeout(() => setText(element, label), 1500);
    } catch {
      prompt(label, text());
    }
  };
  const element = button({ "aria-live": "polite", ...attributes }, () => void copy(), label);
  return element;
}
