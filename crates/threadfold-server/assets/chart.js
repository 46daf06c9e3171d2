// Daily bars around a zero line, so that a loss hangs below it.

import { el, number, svg } from "./dom.js";

const DAY = 86_400_000;
const [FEWEST_DAYS, MOST_DAYS] = [14, 90];
const [TOP, HEIGHT] = [20, 90];

/** `points` are `{day, value}`, oldest first. Days with nothing keep their place. */
export function chart(title, points, format = number) {
  const last = Date.parse(points.at(-1).day);
  const age = (point) => (last - Date.parse(point.day)) / DAY;
  const days = Math.min(Math.max(age(points[0]) + 1, FEWEST_DAYS), MOST_DAYS);
  const shown = points.filter((point) => age(point) < days);
  const values = shown.map((point) => point.value);
  const [high, low] = [Math.max(0, ...values), Math.min(0, ...values)];
  const y = (value) => TOP + ((high - value) / (high - low || 1)) * HEIGHT;
  const bar = (point) => {
    const { day, value } = point;
    const across = { x: `${((days - age(point) - 0.85) / days) * 100}%`, width: `${70 / days}%` };
    const down = { y: y(Math.max(value, 0)), height: Math.abs(y(value) - y(0)) };
    const tip = svg("title", {}, `${day}: ${format(value)}`);
    return svg("rect", { ...across, ...down, rx: 2, class: value < 0 ? "loss" : "gain" }, tip);
  };
  const rule = (value) => [
    svg("line", { x1: 0, x2: "100%", y1: y(value), y2: y(value) }),
    value && svg("text", { x: 0, y: y(value) + (value < 0 ? 14 : -5) }, format(value)),
  ];
  const [from, to] = [new Date(last - (days - 1) * DAY).toISOString().slice(0, 10), points.at(-1).day];
  const label = `${title}, ${from} to ${to}, between ${format(low)} and ${format(high)}. The table has each day.`;
  const picture = svg("svg", { role: "img", "aria-label": label, width: "100%", height: 146 },
    [...new Set([high, 0, low])].map(rule),
    shown.map(bar),
    svg("text", { x: 0, y: 142 }, from),
    svg("text", { x: "100%", y: 142, "text-anchor": "end" }, to));
  return el("figure", {}, picture);
}
