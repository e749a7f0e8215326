// The live flame graph. Callers are above their callees, and a frame is as wide as its share of events.

import type { FlameNode, FlameTree } from "../model/flame_tree";
import { count, percent, whole } from "../model/format";
import type { Session } from "../model/session";
import { button, h, select, setText, textInput } from "./dom";

const ROW_PIXELS = 20;
const NARROWEST = 0.002; // Of the graph's width.
const MAX_FRAMES = 4000;

function hue(name: string): number {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  return name.endsWith(" [kernel]") ? 190 + (hash % 30) : 8 + (hash % 42);
}

const byName = (node: FlameNode) =>
  [...node.children.values()].sort((a, b) => (a.name < b.name ? -1 : 1));

function matching(node: FlameNode, text: string): number {
  if (node.parent && node.name.toLowerCase().includes(text)) return node.total;
  return [...node.children.values()].reduce((sum, child) => sum + matching(child, text), 0);
}

export class Flame {
  readonly element: HTMLElement;
  private readonly graph = h("div", {
    id: "flame",
    class: "flame",
    role: "group",
    "aria-label": "Flame graph",
  });
  private readonly coverage = h("p", { id: "flame-coverage", class: "coverage" });
  private readonly pointed = h("p", { class: "coverage mono" }, "Click a frame to zoom in.");
  private readonly find = textInput({
    id: "flame-find",
    placeholder: "Highlight",
    "aria-label": "Highlight functions",
  });
  private readonly span = select(
    { id: "flame-span", "aria-label": "Time shown" },
    [
      ["", "Last 30 s"],
      ["all", "Since the start"],
    ],
    () => this.layOut(),
  );
  private readonly enable: HTMLElement;
  /** Frames keep their elements from one second to the next, and so the focus and a click. */
  private frames = new Map<FlameNode, HTMLElement>();
  private zoom?: FlameNode;
  private tree?: FlameTree;
  private drawnTicks = -1;

  constructor(private readonly session: Session) {
    this.enable = button(
      { id: "flame-enable", class: "primary" },
      () => session.start({ stack: "1" }),
      "Collect call stacks",
    );
    this.find.addEventListener("input", () => this.layOut());
    const controls = h(
      "div",
      { class: "row controls" },
      this.coverage,
      this.enable,
      this.find,
      this.span,
    );
    this.element = h(
      "div",
      { class: "panel" },
      controls,
      h("div", { class: "scroll" }, this.graph),
      this.pointed,
    );
  }

  draw(): void {
    const { watch, pausedAt, view } = this.session;
    this.enable.hidden = view.now.stack !== "";
    this.find.hidden = this.span.hidden = this.pointed.hidden = !this.enable.hidden;
    const moved = pausedAt === undefined && watch?.history.tickCount !== this.drawnTicks;
    if (moved || this.chosenTree !== this.tree) this.layOut();
  }

  private get chosenTree(): FlameTree | undefined {
    const history = this.session.watch?.history;
    return this.span.value ? history?.allStacks : history?.recentStacks;
  }

  private layOut(): void {
    const tree = this.chosenTree;
    if (!tree) return;
    if (tree !== this.tree) this.zoom = undefined;
    this.tree = tree;
    this.drawnTicks = this.session.watch?.history.tickCount ?? 0;
    while (this.zoom?.total === 0) this.zoom = this.zoom.parent;
    const top = this.zoom ?? tree.root;
    const text = this.find.value.toLowerCase();

    const callers: FlameNode[] = [];
    for (let node = top.parent; node; node = node.parent) callers.unshift(node);
    const boxes = callers.map((node, depth) => ({ node, depth, left: 0, width: 1 }));
    if (top.total > 0) boxes.push({ node: top, depth: callers.length, left: 0, width: 1 });
    let hidden = 0;
    // Breadth first, over a list that grows.
    for (const box of boxes) {
      if (box.depth < callers.length) continue;
      let left = box.left;
      for (const node of byName(box.node)) {
        const width = node.total / top.total;
        if (width < NARROWEST || boxes.length >= MAX_FRAMES) hidden++;
        else boxes.push({ node, depth: box.depth + 1, left, width });
        left += width;
      }
    }

    const previous = this.frames;
    this.frames = new Map();
    for (const { node, depth, left, width } of boxes) {
      const frame = previous.get(node) ?? this.graph.appendChild(this.frame(node));
      previous.delete(node);
      this.frames.set(node, frame);
      Object.assign(frame.style, {
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        top: `${depth * ROW_PIXELS}px`,
      });
      frame.tabIndex = node === top ? 0 : -1;
      frame.ariaLabel = this.describe(node);
      frame.classList.toggle(
        "faint",
        text ? !node.name.toLowerCase().includes(text) : depth < callers.length,
      );
    }
    for (const frame of previous.values()) frame.remove();
    this.graph.style.height = `${((boxes.at(-1)?.depth ?? 0) + 1) * ROW_PIXELS}px`;
    this.explain(tree, text, hidden);
  }

  private explain({ root, incomplete }: FlameTree, text: string, hidden: number): void {
    const sentences = [
      this.session.view.now.stack
        ? `${count(root.total, "stack")}.`
        : "This view has no call stacks. They make each event cost more.",
      text && root.total > 0 && `${percent(matching(root, text) / root.total)} match.`,
      hidden > 0 && `${count(hidden, "frame")} too narrow to draw; zoom in.`,
      incomplete > 0 && `${whole(incomplete)} lack frames: there were too many different stacks.`,
    ];
    setText(this.coverage, sentences.filter(Boolean).join(" "));
  }

  private describe(node: FlameNode): string {
    return `${node.name}: ${count(node.total, "event")}, ${percent(node.total / (this.tree?.root.total ?? 1))}`;
  }

  private frame(node: FlameNode): HTMLElement {
    const zoomTo = (to?: FlameNode) => {
      this.zoom = to;
      this.layOut();
    };
    const frame = button(
      { class: node.parent && !node.name.startsWith("[") ? "frame" : "frame plain" },
      () => zoomTo(node),
      node.name,
    );
    frame.style.setProperty("--hue", String(hue(node.name)));
    for (const type of ["pointerenter", "focus"])
      frame.addEventListener(type, () => setText(this.pointed, this.describe(node)));
    frame.addEventListener("keydown", (event) => {
      if (event.key === "Escape") zoomTo();
      const to = this.neighbour(node, event.key);
      if (to) this.frames.get(to)?.focus();
      if (event.key.startsWith("Arrow")) event.preventDefault();
    });
    return frame;
  }

  private neighbour(node: FlameNode, key: string): FlameNode | undefined {
    const drawn = (parent?: FlameNode) =>
      parent ? byName(parent).filter((each) => this.frames.has(each)) : [];
    if (key === "ArrowUp") return node.parent;
    if (key === "ArrowDown") return drawn(node).sort((a, b) => b.total - a.total)[0];
    const siblings = drawn(node.parent);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    return (step && siblings[siblings.indexOf(node) + step]) || undefined;
  }
}
