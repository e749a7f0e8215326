// Calls to `tracectl serve`, and the token that they carry.

import type * as R from "./records";
import { recall, remember } from "./storage";

export type Params = [name: string, value: string][];

export class ApiError extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : "failed");

let token = "";
let onRefused: () => void = () => undefined;

/** Takes the token out of the address, so that a copied URL does not give it away. */
export function adoptToken(refused: () => void): void {
  const given = new URLSearchParams(location.search).get("token");
  if (given !== null) {
    remember("localStorage", "token", given);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  token = given ?? recall("localStorage", "token");
  onRefused = refused;
}

export async function call(method: string, route: string, params: Params, signal?: AbortSignal) {
  const query = params.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
  let response: Response;
  try {
    const headers = { Authorization: `Bearer ${token}` };
    // The browser's cache would have a second tab wait for the first tab's stream to end.
    response = await fetch(`api/${route}?${query}`, { method, headers, signal, cache: "no-store" });
  } catch {
    throw new ApiError(0, "tracectl serve does not answer");
  }
  if (response.ok) return response;
  if (response.status === 401) onRefused();
  const body = (await response.json().catch(() => null)) as R.Failure | null;
  throw new ApiError(response.status, body?.message ?? `HTTP status ${response.status}`);
}

export const getInfo = async () => (await (await call("GET", "info", [])).json()) as R.Info;

interface Listings {
  status: R.Status;
  probes: R.Probe;
  streams: R.StreamInfo;
  processes: R.Process;
  functions: R.FunctionInfo;
  "event-list": R.EventInfo;
  lines: R.Line;
  vars: R.SiteVariables;
}

export interface Listing<T> {
  items: T[];
  /** How many a limit left out. */
  more: number;
  /** Of hosts that failed while others answered. */
  failures: R.Failure[];
}

export async function list<K extends keyof Listings>(
  route: K,
  params: Params,
  signal?: AbortSignal,
) {
  type Entry = Listings[keyof Listings] | R.Failure | { type: "more"; count: number };
  const listing: Listing<Listings[K]> = { items: [], more: 0, failures: [] };
  for (const entry of (await (await call("GET", route, params, signal)).json()) as Entry[]) {
    if (entry.type === "more") listing.more += entry.count;
    else if (entry.type === "error") listing.failures.push(entry);
    else listing.items.push(entry as Listings[K]);
  }
  return listing;
}

/** Reads server-sent events to their end. EventSource could neither send the token nor show why a request failed. */
export async function watch(params: Params, signal: AbortSignal, take: (m: R.Message) => void) {
  const { body } = await call("GET", "watch", params, signal);
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const chunk = await reader.read().catch(() => null);
    if (!chunk || chunk.done || signal.aborted) return;
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("data:")) take(JSON.parse(line.slice("data:".length)) as R.Message);
    }
  }
}

/** Abandons a question when a newer one is asked, so that answers cannot overtake each other. */
export class Latest {
  private controller = new AbortController();

  next(): AbortSignal {
    this.controller.abort();
    this.controller = new AbortController();
    return this.controller.signal;
  }
}
