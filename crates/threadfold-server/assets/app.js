// Shows the view that the URL's hash names.

import { refreshSession } from "./api.js";
import { announce, button, el, empty, heading, problem } from "./dom.js";
import { foldView } from "./fold.js";
import { overview } from "./overview.js";
import { reviewQueue } from "./review.js";
import { tryIt } from "./try.js";

const VIEWS = new Map([["", overview], ["fold", foldView], ["review", reviewQueue], ["try", tryIt]]);
const main = document.querySelector("main");
let latest = 0;

async function build(name, id, query) {
  const view = VIEWS.get(name);
  if (!view) return [heading("Not found"), empty("There is no such view.")];
  const session = await refreshSession();
  if (session.has_store || view === tryIt) return view({ session, id, query });
  const link = el("a", { href: "#/try" }, "try a transcript");
  return [heading("No store"), empty("This server archives nothing. Start it without --no-store, or ", link, ".")];
}

async function show(event) {
  const visit = ++latest;
  const [path, query] = location.hash.split("?");
  const [, name = "", id = ""] = path.split("/");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  main.ariaBusy = "true";
  announce("Loading");
  const content = await build(name, id, new URLSearchParams(query)).catch((error) => [
    heading("This view could not be shown"),
    problem(error),
    button("Try again", show),
  ]);
  // A slow answer must not replace a view that was opened after it.
  if (visit !== latest) return;
  main.replaceChildren(el("div", { class: "view" }, content));
  main.ariaBusy = null;
  announce("");
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · threadfold`;
  if (event) title.focus();
}

addEventListener("hashchange", show);
show();
