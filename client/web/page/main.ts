/*! Includes uPlot 1.6.32, copyright (c) Leon Sorokin, under the MIT licence. */

// Puts the page together. model/ holds its state and knows no elements; ui/ draws that state.

import "../vendor/uplot/uPlot.min.css";
import "./style/theme.css";
import "./style/controls.css";
import "./style/layout.css";
import "./style/source.css";
import "./style/watch.css";

import { adoptToken, getInfo, messageOf } from "./model/api";
import type { Info } from "./model/records";
import { Session } from "./model/session";
import { errorBox, fill, h } from "./ui/dom";
import { applyTheme, header } from "./ui/header";
import { installKeys } from "./ui/keys";
import { scopeFields } from "./ui/scope";
import { Search } from "./ui/search";
import { workspace } from "./ui/workspace";

function askForToken(): void {
  if (document.getElementById("sign-in")) return;
  // Without an action, the form keeps the fragment, and so the view.
  const form = h(
    "form",
    { class: "row" },
    h("input", {
      name: "token",
      type: "password",
      "aria-label": "Token",
      placeholder: "Token",
      required: true,
    }),
    h("button", { class: "primary" }, "Sign in"),
  );
  const why =
    "tracectl serve does not accept this browser's token. Without --token-file, it prints a new one at each start.";
  document.body
    .appendChild(h("dialog", { id: "sign-in" }, h("h2", {}, "Sign in"), h("p", {}, why), form))
    .showModal();
}

function show(info: Info): void {
  const session = new Session(info);
  const [pid] = info.defaults?.pids ?? [];
  if (!location.hash)
    session.view.set({
      exec: info.defaults?.exec ?? "",
      only: pid ? "pid" : "",
      of: String(pid ?? ""),
    });
  const keys = installKeys();
  const sidebar = h(
    "aside",
    { "aria-label": "What to watch" },
    scopeFields(session),
    new Search(session).element,
  );
  fill(
    document.body,
    header(session, () => keys.showModal()),
    sidebar,
    workspace(session),
    keys,
  );
  session.view.on(["fn", "event", "spec"], () => {
    const { fn, event, spec } = session.view.now;
    document.title = [event[0] ?? spec[0] ?? fn, "tracerd"].filter(Boolean).join(" · ");
  });
  session.draw();
}

applyTheme();
adoptToken(askForToken);
getInfo().then(show, (error: unknown) => document.body.append(errorBox(messageOf(error))));
