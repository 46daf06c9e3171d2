// One archived fold.

import { api } from "./api.js";
import { compare } from "./compare.js";
import { badge, el, heading, muted, shrink, when } from "./dom.js";
import { reviewPanel } from "./review.js";

export async function foldView({ session, id }) {
  const { fold, event, turns } = await api(`folds/${encodeURIComponent(id)}`);
  const status = el("span", {}, badge(fold.status));
  const facts = [
    `${shrink(fold)} tokens (${event.compression_ratio.toFixed(1)}×)`,
    `${fold.strategy}, ${fold.model}`,
    fold.label,
    fold.tenant && `tenant ${fold.tenant}`,
    when(fold.time),
  ];
  return [
    el("div", { class: "title" }, heading("Fold ", el("span", { class: "id" }, fold.compression_id)), status),
    muted(facts.filter(Boolean).join(" · ")),
    fold.review && el("div", { class: "card padded" },
      reviewPanel(fold, session.reviewer, (decided) => status.replaceChildren(badge(decided.status)))),
    compare(event, turns, fold.review?.flagged_turns),
  ];
}
