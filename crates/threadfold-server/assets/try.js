// Compacts a pasted transcript. Nothing is archived.

import { api } from "./api.js";
import { compare } from "./compare.js";
import { announce, button, details, el, empty, field, heading, longText, muted, problem, select, shrink } from "./dom.js";

const STRATEGIES = ["structured", "summary", "rolling", "hierarchical", "topics", "selective"];
const EXAMPLE_BUDGET = "180";
const EXAMPLE = [
  "Hi! I'm Tomas Berg, and I need to move booking HX-7731 to 12 March.",
  "Hello Tomas, thanks for getting in touch. I'd be glad to help with that. Is there anything else I should know before I look at the rooms?",
  "Please never put me on the ground floor.",
  "Understood. Room 412 is free on that night, at 140 euros. It looks out over the garden, which many of our guests find very pleasant in the spring.",
  "Sorry, I meant 14 March, not 12 March.",
  "No trouble at all, that happens to everyone. Room 412 is yours on 14 March. I'll ask the garage about a parking space and get back to you.",
  "Thanks!",
  "You're very welcome. While you are here, it is well worth taking a walk along the river, where there are plenty of small shops and places to sit and watch the boats go by.",
  "What time is breakfast?",
].map((content, turn) => ({ role: turn % 2 ? "assistant" : "user", content }));

/** The readable parts of a message in any of the wire formats. */
function textOf(part) {
  if (typeof part !== "object" || !part) return typeof part === "string" ? part : "";
  const parts = Array.isArray(part) ? part : [
    part.text, part.content, part.output, part.tool_calls, part.function, !part.role && part.name, part.arguments,
    JSON.stringify(part.input),
  ];
  return parts.map(textOf).filter(Boolean).join(" ");
}

function read(text) {
  if (!text) throw new Error("Paste a transcript first, or load the example.");
  let value;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(`The transcript is not valid JSON. ${error.message}`);
  }
  const given = Array.isArray(value) ? value : (value?.messages ?? value?.input);
  const messages = typeof given === "string" ? [{ role: "user", content: given }] : given;
  if (!Array.isArray(messages)) throw new Error('Expected a list of messages, or a request body with "messages" or "input".');
  const turns = messages.map((message) => ({ role: String(message?.role ?? message?.type), text: textOf(message) }));
  return { key: Array.isArray(value) ? "messages" : "request", turns };
}

async function compact(form) {
  const { transcript, ...settings } = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));
  const { key, turns } = read(transcript);
  const stated = Object.entries(settings).filter(([, value]) => value);
  // The transcript goes as it was typed: parsing would round its large numbers.
  const fields = [...stated.map(([name, value]) => `"${name}":${JSON.stringify(value)}`), `"${key}":${transcript}`];
  const { report, request, messages } = await api("try", `{${fields}}`);
  const title = `Result: ${shrink(report)} tokens`;
  announce(title);
  return el("div", { class: "view" },
    el("h2", { class: "part" }, title),
    report.compression_id ? compare(report, turns) : empty("It fits, so nothing was folded. Try a lower budget."),
    details("What would be sent", el("div", { class: "code" }, longText(JSON.stringify(request ?? messages, null, 2), 20_000))));
}

function build(settings) {
  const transcript = el("textarea", { name: "transcript", rows: 9, spellcheck: "false" });
  const budget = el("input", { name: "budget", value: settings.budget ?? "4k", size: 10 });
  const result = el("div");
  const loadExample = () => {
    transcript.value = `[\n${EXAMPLE.map((message) => `  ${JSON.stringify(message)}`).join(",\n")}\n]`;
    budget.value = EXAMPLE_BUDGET;
    announce("Example loaded");
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    if (result.ariaBusy) return;
    result.ariaBusy = "true";
    announce("Compacting");
    result.replaceChildren(muted("Compacting…"));
    result.replaceChildren(await compact(event.target).catch(problem));
    result.ariaBusy = null;
  };
  return [
    heading("Try it"),
    muted("Nothing is archived. Sizes are written 4000, 4k, 20msg or 80%."),
    el("form", { class: "view", onsubmit },
      field("Transcript: a JSON list of messages, or a request body", transcript),
      el("div", { class: "controls" },
        field("Budget", budget),
        field("Strategy", select("strategy", STRATEGIES, settings.strategy)),
        field("Keep", el("input", { name: "keep", placeholder: "automatic", value: settings.keep, size: 10 })),
        el("button", { class: "primary" }, "Compact"),
        button("Load example", loadExample))),
    result,
  ];
}

// Built once, so that a pasted transcript survives a look at another view.
let view;
export const tryIt = ({ session }) => (view ??= build(session.settings));
