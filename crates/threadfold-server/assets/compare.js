// A history beside its memory.

import { announce, badge, button, clip, count, details, el, empty, longText, muted, number } from "./dom.js";

const REASONS = {
  summarized: "summarized",
  no_room: "dropped: no room",
  repeat: "dropped: a repeat",
  no_content: "dropped: no content",
  reasoning: "dropped: only reasoning",
};
/** The browser skips the layout of a whole group while it is out of sight. */
const GROUP_SIZE = 50;
/** In pixels: one short turn stays in sight above a chosen one. */
const ROOM_ABOVE = 57;

/** Each kind of item with its items, as `[text, aside, turns]`. */
function itemsOf(memory) {
  const kinds = {
    "Rules and corrections": memory.user_preferences_and_corrections.map((said) =>
      [said.correction_or_preference, said.agent_response, said.turns]),
    Open: memory.unresolved_items.map((open) =>
      [open.item, [open.status.replace("_", " "), open.context].filter(Boolean).join(": "), open.turns]),
    Decisions: memory.key_decisions.map((made) => [made.decision, made.made_by, made.turns]),
    Sections: memory.sections.map((section) => [`${section.label}\n${section.summary}`, "", section.turns]),
    Fields: Object.entries(memory.fields).map(([name, fact]) => [`${name}: ${fact.fact}`, "", fact.turns]),
    "Tool calls": memory.tools_used.map((call) => [`${call.tool}(${call.arguments}) ${call.outcome}`, "", call.turns]),
    Facts: memory.facts.map((fact) => [fact.fact, fact.said_by, fact.turns]),
  };
  return Object.entries(kinds).filter(([, items]) => items.length);
}

const cite = (turns) =>
  turns.length > 4 ? count(turns.length, "turn") : `${turns.length > 1 ? "turns" : "turn"} ${turns.join(", ")}`;

function turnNodes(event, turns, flagged) {
  const reasons = new Map(event.dropped_turns.map(({ turn, reason }) => [turn, reason]));
  const [flags, shortened, recalled] = [flagged, event.shortened_turns, event.recalled_turns].map((list) => new Set(list));
  return turns.map(({ role, text }, turn) => {
    const reason = reasons.get(turn);
    const fate = reason ? badge(reason, REASONS[reason]) : badge("kept", shortened.has(turn) ? "kept, shortened" : "kept");
    return el("div", { class: flags.has(turn) ? "turn flagged" : "turn", role: "listitem", "data-turn": turn },
      el("div", { class: "about" },
        el("span", {}, `${turn} `, el("b", {}, role)),
        flags.has(turn) && badge("pending", "flagged"), recalled.has(turn) && badge("kept", "recalled"), fate),
      longText(text));
  });
}

function verification(run) {
  if (!run) return muted("No model wrote any of this memory, so there was nothing to remove.");
  return [
    run.removed.length ? el("ul", {}, run.removed.map(({ text, reason }) => el("li", {}, longText(text), muted(reason))))
      : muted("The transcript bore out all that the model wrote."),
    run.restored.length && [el("h3", {}, "Left out by the model, and restored"),
      el("ul", {}, run.restored.map((text) => el("li", {}, longText(text))))],
  ].flat();
}

export function compare(event, turns, flagged = []) {
  const nodes = turnNodes(event, turns, flagged);
  const groups = [];
  for (let start = 0; start < nodes.length; start += GROUP_SIZE) {
    groups.push(el("div", { class: nodes.length > GROUP_SIZE && "group" }, nodes.slice(start, start + GROUP_SIZE)));
  }

  let chosen = { sources: [] };
  /** Highlights the turns. Choosing the same control again moves on to the next of them. */
  function choose(control, cited) {
    chosen.control?.removeAttribute("aria-current");
    for (const node of chosen.sources) node.classList.remove("source");
    const step = chosen.control === control ? (chosen.step + 1) % cited.length : 0;
    chosen = { control, step, sources: cited.map((turn) => nodes[turn]).filter(Boolean) };
    control.ariaCurrent = "true";
    for (const node of chosen.sources) node.classList.add("source");
    const target = nodes[cited[step]];
    if (!target) return;
    target.scrollIntoView({ block: "nearest" });
    original.scrollTop += target.getBoundingClientRect().top - original.getBoundingClientRect().top - ROOM_ABOVE;
    announce(`Turn ${cited[step]}, ${step + 1} of ${cited.length}: ${clip(turns[cited[step]].text, 200)}`);
  }
  const chooser = (content, cited, kind) => button(content, (click) => choose(click.currentTarget, cited), kind);
  const item = ([text, aside, cited]) =>
    chooser([el("span", { class: "text" }, clip(text, 4000)), el("small", {}, clip(aside, 300), aside && " · ", cite(cited))],
      cited, "item");

  // One tab stop for all the items, since there can be hundreds; the arrow keys move among them.
  const kinds = itemsOf(event.memory).map(([title, items]) => [el("h3", {}, title), ...items.map(item)]);
  const items = kinds.flatMap((kind) => kind.slice(1));
  const rove = (current) => items.forEach((node) => (node.tabIndex = node === current ? 0 : -1));
  rove(items[0]);
  const onkeydown = (press) => {
    const at = items.indexOf(press.target);
    const next = items[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: items.length - 1 }[press.key]];
    if (!next) return;
    press.preventDefault();
    next.focus();
  };
  const list = el("div", { role: "toolbar", "aria-orientation": "vertical", "aria-label": "Memory items", onkeydown,
    onfocusin: (focus) => rove(focus.target) }, kinds);

  const { summary, active_context: context } = event.memory;
  const run = event.summarizer_run;
  const original = el("div", { class: "scroll", role: "list", tabindex: 0, "aria-label": "Turns" }, groups);
  const memory = el("div", { class: "scroll padded" },
    summary && [el("h3", {}, "Summary"), longText(summary)],
    context.topic && [el("h3", {}, "Topic"), longText(context.topic)],
    items.length ? list : !summary && empty("The memory has no items."),
    details("Text that the model sees", el("div", { class: "code" }, longText(event.compressed_summary, 60_000))),
    details(`Removed by verification (${run?.removed.length ?? 0})`, verification(run)));
  const pane = (title, aside, body) =>
    el("section", { class: "card pane", "aria-label": title }, el("div", { class: "top" }, el("h2", {}, title), aside), body);
  return el("div", {},
    event.fallback && el("p", { class: "notice" }, `The model summarizer failed: ${event.fallback}`),
    event.warnings.map((warning) => el("p", { class: "notice" }, warning)),
    el("div", { class: "columns" },
      pane("Original", [
        flagged.length && chooser(`Go to flagged (${flagged.length})`, flagged, "link"),
        muted(`${count(turns.length, "turn")}, ${number(event.retained_turns.length)} kept`),
      ], original),
      pane("Memory", muted("Choose an item to see its source; ↑ ↓ to move"), memory)));
}
