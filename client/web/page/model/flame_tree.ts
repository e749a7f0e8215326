// Call stacks merged into a tree of bounded size, from which old ones can be taken out again.

import type { Flame } from "./records";

const MAX_NODES = 100_000;
const RECENT_SECONDS = 30;

export class FlameNode {
  total = 0;
  readonly children = new Map<string, FlameNode>();

  constructor(
    readonly name: string,
    readonly parent?: FlameNode,
  ) {}
}

/** What one second added. */
interface Addition {
  counts: [FlameNode, number][];
  incomplete: number;
}

export class FlameTree {
  readonly root = new FlameNode("all");
  /** Events that lack frames, because this tree or the server's was full. */
  incomplete = 0;
  private nodes = 0;
  private readonly additions: Addition[] = [];

  constructor(private readonly keep: "recent" | "all") {}

  add(flame?: Flame): void {
    const addition: Addition = { counts: [], incomplete: flame?.overflowed ?? 0 };
    const path: (FlameNode | undefined)[] = [this.root];
    for (const { depth, name, count } of flame?.nodes ?? []) {
      const parent = path[depth];
      const node = parent && this.child(parent, flame?.names[name] ?? "");
      path[depth + 1] = node;
      if (depth === 0) addition.counts.push([this.root, count]);
      if (node) addition.counts.push([node, count]);
      else if (parent) addition.incomplete += count;
    }
    this.apply(addition, 1);
    if (this.keep === "all") return;
    const old = this.additions.push(addition) > RECENT_SECONDS && this.additions.shift();
    if (old) this.apply(old, -1);
  }

  private child(parent: FlameNode, name: string): FlameNode | undefined {
    if (!parent.children.has(name) && this.nodes < MAX_NODES) {
      parent.children.set(name, new FlameNode(name, parent));
      this.nodes++;
    }
    return parent.children.get(name);
  }

  private apply({ counts, incomplete }: Addition, sign: 1 | -1): void {
    this.incomplete += sign * incomplete;
    for (const [node, count] of counts) {
      node.total += sign * count;
      if (node.total === 0 && node.parent?.children.delete(node.name)) this.nodes--;
    }
  }
}
