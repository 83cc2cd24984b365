// What the page's parts share. All text goes in as text, never as markup.

const ANSWER_MS = 4000;

export const byId = (id) => document.getElementById(id);
export const timeOfDay = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
export const decibels = (level) => (level === null ? "" : `${level.toFixed(0).replace("-", "−")}\u00a0dB`);
const megahertz = (hz) => (hz / 1e6).toFixed(1);
export const band = ({ low_hz: low, high_hz: high }) => `${megahertz(low)}${low < 0 ? " to " : "–"}${megahertz(high)} MHz`;

export function moment(time) {
  const [then, now] = [new Date(time), new Date()];
  if (then.toDateString() === now.toDateString()) return timeOfDay(time);
  const year = then.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return `${then.toLocaleDateString([], { year, month: "short", day: "numeric" })} ${timeOfDay(time)}`;
}

export function duration(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days} d ${hours} h`;
  if (hours) return `${hours} h ${minutes} min`;
  if (minutes >= 10) return `${minutes} min`;
  return minutes ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.max(1, Math.round(seconds))} s`;
}

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Only what has changed is touched, so that a selection, the focus and a click all survive.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function setChildren(target, children) {
  const same = (child, index) => child.isEqualNode(target.children[index]);
  if (children.length !== target.children.length || !children.every(same)) target.replaceChildren(...children);
}

export function setOrder(list, items) {
  for (const child of [...list.children]) if (!items.includes(child)) child.remove();
  items.forEach((item, index) => list.children[index] === item || list.insertBefore(item, list.children[index] ?? null));
}

export async function ask(path, query, options = { signal: AbortSignal.timeout(ANSWER_MS) }) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, options);
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function act(order) {
  return ask("act", {}, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(order) });
}
