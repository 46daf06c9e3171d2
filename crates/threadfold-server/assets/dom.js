// Elements and formats. Strings only ever become text nodes, so a conversation cannot inject markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  // Skipping what is falsy allows `condition && el(...)`.
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const number = new Intl.NumberFormat("en").format;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const shrink = (fold) => `${number(fold.tokens_before)} → ${number(fold.tokens_after)}`;
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text);

export const heading = (...text) => el("h1", { tabindex: -1 }, text);
export const muted = (...text) => el("p", { class: "muted" }, text);
export const empty = (...text) => el("p", { class: "empty" }, text);
export const badge = (kind, text = kind) => el("span", { class: `badge ${kind}` }, text);
export const field = (label, control) => el("label", {}, el("span", {}, label), control);
export const button = (text, onclick, kind) => el("button", { type: "button", class: kind, onclick }, text);
export const problem = (error) => el("p", { class: "notice error", role: "alert" }, error.message);
export const details = (title, ...body) => el("details", {}, el("summary", {}, title), body);
export const foldLink = ({ compression_id: id }) => el("a", { href: `#/fold/${id}`, class: "id" }, id.slice(0, 8));
export const row = (cells) => el("tr", {}, cells.map((cell) => el("td", {}, cell)));

export function select(name, options, chosen) {
  const option = (value) => el("option", { value, selected: value === chosen }, value || "any");
  return el("select", { name }, options.map(option));
}

export function table(label, columns, body) {
  const head = el("thead", {}, el("tr", {}, columns.map((name) => el("th", { scope: "col" }, name))));
  return el("div", { class: "card wide" }, el("table", { "aria-label": label }, head, body));
}

export function announce(text) {
  document.getElementById("status").textContent = text;
}

const FIRST_PART = 700;
const NEXT_PART = 50_000;

/** Laying out a megabyte of text would stall the page, so it is shown a part at a time. */
export function longText(text, first = FIRST_PART) {
  const body = el("div", { class: "text" });
  let shown = 0;
  const show = (length) => {
    let end = shown + length;
    if (text.codePointAt(end - 1) > 0xffff) end += 1;
    body.append(el("div", {}, text.slice(shown, end)));
    shown = end;
  };
  show(first);
  if (shown >= text.length) return body;
  const label = () => `Show more (${count(text.length - shown, "character")} left)`;
  const more = button(label(), () => {
    show(NEXT_PART);
    if (shown < text.length) return void (more.textContent = label());
    body.tabIndex = -1;
    body.focus({ preventScroll: true });
    more.remove();
  }, "link");
  return el("div", {}, body, more);
}
