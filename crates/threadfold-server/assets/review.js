// The folds that wait for a person.

import { api, foldPages, refreshSession } from "./api.js";
import { announce, button, clip, count, el, empty, field, foldLink, heading, muted, problem, shrink, when } from "./dom.js";

function outcome({ status, review }) {
  const text = `${status === "approved" ? "Approved" : "Rejected"} by ${review.decided_by}, ${when(review.decided_at)}`;
  return el("p", { class: "text", tabindex: -1 }, el("b", {}, text), review.note && `: ${review.note}`);
}

/** Why a fold was held, then the decision or the controls that make it. */
export function reviewPanel(fold, reviewer, onDecided) {
  const flagged = fold.review.flagged_turns;
  const why = el("p", {}, `Held because ${fold.review.reason}.`,
    flagged.length && ` A rejection keeps turn${flagged.length > 1 ? "s" : ""} ${clip(flagged.join(", "), 120)} verbatim.`);
  if (fold.status !== "pending") return [why, outcome(fold)];

  const [note, failure] = [el("input"), el("div")];
  let isBusy = false;
  async function decide(approve) {
    if (isBusy) return;
    isBusy = true;
    try {
      const decided = await api(`folds/${fold.compression_id}/review`, JSON.stringify({ approve, note: note.value.trim() || null }));
      const result = outcome(decided);
      controls.replaceWith(result);
      failure.remove();
      result.focus();
      announce(result.textContent);
      onDecided?.(decided);
      await refreshSession();
    } catch (error) {
      failure.replaceChildren(problem(error));
    }
    isBusy = false;
  }
  const controls = el("div", { class: "controls decide" },
    field("Note (optional)", note),
    button("Approve", () => decide(true), "primary"),
    button("Reject", () => decide(false)),
    muted(`Deciding as ${reviewer}`));
  return [why, controls, failure];
}

export async function reviewQueue({ session }) {
  const [next, list] = [foldPages({ status: "pending" }), el("div", { class: "view" })];
  const card = (fold) => el("article", { class: "card padded" },
    el("h2", {}, "Fold ", foldLink(fold), " ", clip(fold.label, 120)),
    muted([count(fold.turns, "turn"), `${shrink(fold)} tokens`, fold.tenant, when(fold.time)].filter(Boolean).join(" · ")),
    reviewPanel(fold, session.reviewer));
  const add = async () => {
    const { folds, hasMore } = await next();
    const cards = folds.map(card);
    list.append(...cards);
    older.hidden = !hasMore;
    return cards[0]?.querySelector("a");
  };
  const older = button("Older", () => add().then((link) => link?.focus(), (error) => list.append(problem(error))));
  const none = empty("Nothing is waiting. Folds are held here when --review-first or --review-word is set.");
  return [heading("Review"), (await add()) ? [list, el("div", {}, older)] : none];
}
