// The JSON that `tracectl serve` sends, as far as the page reads it. docs/serve.md and docs/web.md
// describe it.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export interface Info {
  version: string;
  allow_probes: boolean;
  hosts: string[];
  defaults?: { exec?: string; pids?: number[] };
}

export interface Failure {
  type: "error";
  reason: string;
  message: string;
  host?: string;
}

export interface Status {
  type: "status";
  machine: string;
  kernel_release: string;
  identity: string;
  activities: string[];
}

export interface Process {
  type: "process";
  pid: number;
  comm: string;
  exe?: string;
}

export interface FunctionInfo {
  type: "function";
  name: string;
  source_file?: string;
  line?: number;
  inlined_only: boolean;
}

export interface EventInfo {
  type: "event_info";
  name: string;
}

export interface Line {
  type: "line";
  source_file: string;
  line: number;
  offset?: number;
  text?: string;
  probeable: boolean;
}

export interface Variable {
  name: string;
  type: string;
  parameter: boolean;
  readable: boolean;
  missing?: string;
}

export interface SiteVariables {
  type: "variables";
  variables: Variable[];
}

export interface Probe {
  type: "probe";
  name: string;
  spec: string;
  file?: string;
  state: string;
  state_reason?: string;
  hits_per_second: number;
  cpu_share: number;
  lifetime: string;
  owner?: string;
  uncovered: { location: string; reason: string }[];
  notes: string[];
  host?: string;
}

export interface StreamInfo {
  type: "stream";
  id: number;
  filtered: number;
  undecided: number;
  cpu_share: number;
  budget?: number;
  state: string;
  throttled?: string[];
}

export interface Ready {
  type: "ready";
  stream_id?: number;
  events: string[];
  probes?: Probe[];
}

export interface Field {
  name: string;
  kind: string;
  display?: "duration" | "hex" | "character";
}

export interface Schema {
  type: "schema";
  probe: string;
  fields: Field[];
}

export interface Frame {
  function?: string;
  file?: string;
  line?: number;
  module?: string;
  address?: string;
}

export interface TraceEvent {
  type: "event";
  probe: string;
  time: string;
  cpu: number;
  pid: number;
  tid: number;
  comm: string;
  host?: string;
  fields: Record<string, Json>;
  missing?: Record<string, string>;
  truncated?: string[];
  stack?: Frame[];
  stack_cut?: string;
}

export interface Skipped {
  type: "skipped";
  count: number;
}

export interface Lost {
  type: "lost";
  time: string;
  count: number;
  stage: string;
  host?: string;
}

export interface Gap {
  type: "gap";
  probe: string;
  from: string;
  to?: string;
  reason: string;
  host?: string;
}

export interface Notice {
  type: "notice";
  time: string;
  probe?: string;
  message: string;
  host?: string;
}

export interface ValueSummary {
  probe: string;
  field: string;
  count: number;
  missing: number;
  p50?: number;
  p90?: number;
  p99?: number;
  max?: number;
}

export interface Tick {
  type: "tick";
  from: string;
  events: number;
  lost: number;
  probes: { probe: string; count: number }[];
  values: ValueSummary[];
  fields_omitted?: number;
  flame?: Flame;
}

export interface Flame {
  names: string[];
  /** Each is followed by its descendants, which its count includes. `name` is a position in `names`. */
  nodes: { depth: number; name: number; count: number }[];
  overflowed?: number;
}

export interface Summary {
  type: "summary";
  end_reason: string;
  missed?: number;
}

export type Message =
  Ready | Schema | TraceEvent | Skipped | Lost | Gap | Notice | Tick | Summary | Failure;
