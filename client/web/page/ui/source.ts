// The chosen function's source, in which a click chooses the place of a probe.

import { Latest, list, messageOf } from "../model/api";
import type { Line } from "../model/records";
import type { Session } from "../model/session";
import { functionPlace } from "../model/spec";
import { NO_PLACE, scopeParams } from "../model/view";
import { arrowKeys, button, type Child, errorBox, fill, h, setText } from "./dom";
import { Variables } from "./variables";

// Comments, literals and keywords, as far as C, C++, Rust and Go have them in common.
const TOKENS =
  /(?<comment>\/\/.*|\/\*.*?(?:\*\/|$))|(?<literal>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\b\d[\w.]*)|\b(?<keyword>auto|break|case|const|continue|default|defer|do|else|enum|fn|for|func|goto|if|let|loop|match|mut|pub|return|sizeof|static|struct|switch|var|void|while)\b/g;

function highlighted(text: string): Child[] {
  const parts: Child[] = [];
  let end = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = ["comment", "literal", "keyword"].find(
      (name) => match.groups?.[name] !== undefined,
    );
    parts.push(text.slice(end, match.index), h("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

export class Source {
  readonly element: HTMLElement;
  private readonly title = h("h2", { class: "mono" });
  private readonly file = h("span", { class: "muted path" });
  private readonly code = h("div", {
    id: "code",
    class: "code",
    role: "group",
    "aria-label": "Lines",
  });
  private readonly latest = new Latest();

  constructor(private readonly session: Session) {
    const { view } = session;
    const close = button(
      { class: "quiet", "aria-label": "Close the source" },
      () => view.set(NO_PLACE, "push"),
      "✕",
    );
    this.element = h(
      "section",
      { id: "source", class: "card", "aria-label": "Source" },
      h("div", { class: "card-head" }, this.title, this.file, close),
      h("div", { class: "source-body" }, this.code, new Variables(session).element),
    );
    arrowKeys(this.code, "button");
    view.on(["host", "exec", "only", "of", "fn"], () => void this.load());
    view.on(["src", "at"], () => this.mark());
  }

  private async load(): Promise<void> {
    const signal = this.latest.next();
    const now = this.session.view.now;
    this.element.hidden = !now.fn;
    if (!now.fn) return;
    setText(this.title, now.fn);
    setText(this.file, "");
    fill(this.code, h("p", { class: "hint" }, "Reading the debug data…"));
    let lines: Line[] = [];
    let problem: Child;
    try {
      const asked = await list(
        "lines",
        [...scopeParams(now), ["place", functionPlace({ ...now, src: "" })]],
        signal,
      );
      lines = asked.items.filter((line) => line.probeable || line.text !== undefined);
      if (asked.more > 0)
        problem = h("p", { class: "hint" }, `${asked.more} more lines not shown.`);
    } catch (error) {
      problem = errorBox(messageOf(error));
    }
    if (signal.aborted) return;
    this.draw(lines, problem);
    const first =
      this.code.querySelector<HTMLElement>('[aria-current="true"]') ??
      this.code.querySelector("button");
    if (document.activeElement?.matches(".result")) first?.focus();
    else first?.scrollIntoView({ block: "nearest" });
  }

  private draw(lines: Line[], problem: Child): void {
    const files = [...new Set(lines.map((line) => line.source_file))];
    const absent = lines.some((line) => line.text === undefined);
    setText(this.file, files.join(", ") + (absent ? " (the source is not at hand)" : ""));
    const rows = files.flatMap((file) => [
      files.length > 1 && h("p", { class: "hint" }, file),
      ...lines
        .filter((line) => line.source_file === file)
        .map((line) => this.row(line, files.length > 1 ? file : "")),
    ]);
    // These two need no debug data.
    const entry =
      !lines.some((line) => line.probeable && line.offset === 0) &&
      this.choice("entry", "", "→", h("em", {}, "when it is called"));
    fill(
      this.code,
      problem,
      entry,
      ...rows,
      this.choice("return", "", "↩", h("em", {}, "when it returns")),
    );
    this.mark();
  }

  private row({ line, offset, text = "", probeable }: Line, src: string) {
    if (probeable && offset !== undefined) {
      return this.choice(
        offset === 0 ? "entry" : String(offset),
        src,
        String(line),
        ...highlighted(text),
      );
    }
    return h(
      "div",
      { class: "line" },
      h("span", { class: "number" }, String(line)),
      h("code", {}, ...highlighted(text)),
    );
  }

  private choice(at: string, src: string, number: string, ...text: Child[]) {
    const choose = () =>
      this.session.view.set({ at, src, arg: at === "return" ? ["$duration"] : [] });
    const attributes = { class: "line", tabindex: -1, "data-at": at, "data-src": src };
    return button(
      attributes,
      choose,
      h("span", { class: "number" }, number),
      h("code", {}, ...text),
    );
  }

  private mark(): void {
    const { at, src } = this.session.view.now;
    for (const line of this.code.querySelectorAll("button")) {
      line.setAttribute("aria-current", String(line.dataset.at === at && line.dataset.src === src));
    }
  }
}
