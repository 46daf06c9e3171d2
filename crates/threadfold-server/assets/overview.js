// What was saved, and the list of folds.

import { api, foldPages } from "./api.js";
import { chart } from "./chart.js";
import {
  announce, badge, button, clip, count, details, el, empty, field, foldLink, heading, muted, number, problem, row,
  select, shrink, table, when,
} from "./dom.js";

const STATUSES = ["", "used", "shadow", "pending", "approved", "rejected"];
const money = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 4 }).format;

const saved = (day, kind) => day[`${kind}_before`] - day[`${kind}_after`];

function saving(title, days, kind, format, basis) {
  const points = days.map((day) => ({ day: day.day, value: saved(day, kind) }));
  const total = points.reduce((sum, point) => sum + point.value, 0);
  const before = days.reduce((sum, day) => sum + day[`${kind}_before`], 0);
  const share = Math.round((Math.abs(total) / (before || 1)) * 100);
  return el("section", { class: "card padded", "aria-label": title },
    el("h2", {}, title),
    el("p", { class: total < 0 ? "total loss" : "total" }, format(total)),
    muted(`${share}% ${total < 0 ? "more" : "less"} than ${basis}`),
    chart(title, points, format));
}

function trafficSavings(days) {
  const price = el("input", { type: "number", min: 0, step: "any", value: localStorage.getItem("price") });
  const figures = el("div");
  const draw = () => {
    const rate = price.valueAsNumber;
    const cost = rate > 0 ? (tokens) => money((tokens * rate) / 1e6) : (tokens) => `${number(tokens)} tokens`;
    const line = (day) => row([day.day, number(day.requests), number(saved(day, "tokens")), cost(saved(day, "cost"))]);
    figures.replaceChildren(
      el("div", { class: "columns" },
        saving("Tokens saved", days, "tokens", number, "sending everything"),
        saving("Cost saved", days, "cost", cost, "sending everything, both with the prompt cache")),
      byDay(["Requests", "Tokens saved", "Cost saved"], days.map(line)));
  };
  price.addEventListener("input", () => {
    localStorage.setItem("price", price.value);
    draw();
  });
  draw();
  const note = muted("Cost is estimated in tokens at the full input price. A fold restarts the cache, so it can cost more at first.");
  return [el("div", { class: "controls" }, field("Price per million input tokens ($)", price), note), figures];
}

const byDay = (columns, rows) =>
  details("Table by day", table("Savings by day", ["Day (UTC)", ...columns], el("tbody", {}, rows.reverse())));

function foldSavings(days) {
  return [
    saving("Tokens saved", days, "tokens", number, "before folding. Cost appears once requests go through the proxy."),
    byDay(["Folds", "Tokens saved"], days.map((day) => row([day.day, number(day.folds), number(saved(day, "tokens"))]))),
  ];
}

const foldRow = (fold) => row([
  foldLink(fold), when(fold.time), clip(fold.label, 80), clip(fold.tenant, 80), number(fold.turns), shrink(fold),
  fold.strategy, [badge(fold.status), fold.fallback && badge("pending", "fallback")],
]);

async function foldList(query) {
  const results = el("div");
  const form = el("form", { class: "controls", "aria-label": "Filter folds" },
    field("Label", el("input", { name: "label", value: query.get("label") })),
    field("Tenant", el("input", { name: "tenant", value: query.get("tenant") })),
    field("Status", select("status", STATUSES, query.get("status"))),
    el("label", { class: "check" },
      el("input", { type: "checkbox", name: "fallback", value: "true", checked: query.has("fallback") }),
      "Only fallbacks"),
    el("button", {}, "Filter"));
  const chosen = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

  async function list() {
    const [next, body, failure] = [foldPages(chosen()), el("tbody"), el("div")];
    const add = async () => {
      const { folds, hasMore } = await next();
      const rows = folds.map(foldRow);
      body.append(...rows);
      older.hidden = !hasMore;
      announce(`${count(body.rows.length, "fold")} listed`);
      return rows[0]?.querySelector("a");
    };
    const older = button("Older", () => {
      failure.replaceChildren();
      add().then((link) => link?.focus(), (error) => failure.append(problem(error)));
    });
    const columns = ["Fold", "Time", "Label", "Tenant", "Turns", "Tokens", "Strategy", "Status"];
    if (await add()) results.replaceChildren(table("Folds", columns, body), failure, older);
    else results.replaceChildren(empty("No fold matches. A label or tenant must match exactly."));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    history.replaceState(null, "", `#/?${new URLSearchParams(chosen())}`);
    list().catch((error) => results.replaceChildren(problem(error)));
  });
  await list();
  return [form, results];
}

export async function overview({ query }) {
  const [{ traffic, folds }, list] = await Promise.all([api("overview"), foldList(query)]);
  const link = el("a", { href: "#/try" }, "try a transcript");
  return [
    heading("Overview"),
    traffic.length ? trafficSavings(traffic) : folds.length && foldSavings(folds),
    el("h2", { class: "part" }, "Folds"),
    folds.length ? list : empty("No folds yet. One appears when a conversation outgrows its budget. Meanwhile, ", link, "."),
  ];
}
