// Fetches the sensor's news and shows it. All text goes in as text, never as markup.

import { Waterfall, drawScale } from "./waterfall.js";

const POLL_MS = 200;
const ANSWER_MS = 4000;
const MOST_HISTORY = 100;
// With these the sensor hears nothing, or too little for silence to mean that the sky is clear.
const DEAFENING = ["no-samples", "bad-samples", "gain-too-low", "saturated", "out-of-band", "rate-too-low"];

const viewer = Math.random().toString(36).slice(2);
const byId = (id) => document.getElementById(id);
let view = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const timeOfDay = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
const megahertz = (hz) => (hz / 1e6).toFixed(1);
const band = ({ low_hz: low, high_hz: high }) => `${megahertz(low)}${low < 0 ? " to " : "–"}${megahertz(high)} MHz`;
const percent = (share, digits) => (share === null ? "–" : `${(100 * share).toFixed(digits)} %`);
const dbfs = (level) => (level === null ? "–" : `${level.toFixed(0).replace("-", "−")} dBFS`);

function duration(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days} d ${hours} h`;
  if (hours) return `${hours} h ${minutes} min`;
  return `${minutes ? `${minutes} min ` : ""}${Math.floor(seconds % 60)} s`;
}

function title({ link, label, by_model: byModel }) {
  if (byModel) return `${label}, by the model`;
  return label ? `${link} (${label})` : link;
}

function begin(news) {
  view = { run: news.run, next: 0, status: null, alerts: new Map(), waterfall: new Waterfall(byId("waterfall"), news) };
  byId("sensor").textContent = news.sensor;
  byId("source").textContent = `${news.source}, ${+(news.sample_rate_hz / 1e6).toFixed(3)} MS/s`;
  byId("simulated").hidden = !news.simulated;
  byId("scale-low").textContent = "noise";
  byId("scale-high").textContent = `+${news.scale_db[1]} dB`;
}

function take(news) {
  if (news.run !== view?.run) begin(news);
  view.next = news.next;
  view.sensor = news.sensor;
  view.status = news.status ?? view.status;
  for (const event of news.events) {
    const raised = event.event === "alert" ? event.time : view.alerts.get(event.id)?.raised;
    view.alerts.set(event.id, { ...event, raised: raised ?? event.time });
    if (view.alerts.size > MOST_HISTORY) view.alerts.delete(view.alerts.keys().next().value);
  }
  for (const item of news.items) view.waterfall.add(item);
  if (news.items.length) view.waterfall.draw();
  if (news.status || news.events.length || document.body.dataset.state === "offline") show();
}

// An event is newer than the last status, so it decides whether its emitter is in alert.
function emitters() {
  const known = new Map(view.status?.emitters.map((emitter) => [emitter.id, emitter]));
  for (const event of view.alerts.values()) {
    if (event.time_s >= (view.status?.time_s ?? 0)) known.set(event.id, event);
  }
  return [...known.values()].sort((a, b) => b.alerted - a.alerted || b.drone - a.drone || a.id - b.id);
}

function setVerdict(state, verdict, summary) {
  document.body.dataset.state = state;
  if (byId("verdict").textContent !== verdict) byId("verdict").textContent = verdict;
  byId("summary").textContent = summary;
  document.title = [verdict, view?.sensor, "rotorwave"].filter(Boolean).join(" · ");
}

function show() {
  const [heard, status] = [emitters(), view.status];
  const alerted = heard.filter((emitter) => emitter.alerted);
  const deaf = status?.problems.find((problem) => DEAFENING.includes(problem.code));
  if (alerted.length) setVerdict("alert", "Drone", [...new Set(alerted.map(title))].join(" · "));
  else if (!status) setVerdict("waiting", "Starting", "");
  else if (status.last) setVerdict("impaired", "Stopped", "The stream has ended.");
  else if (deaf || !status.samples) setVerdict("impaired", "Check sensor", "A drone could pass unheard.");
  else setVerdict("clear", "No drone", "Listening. No drone link is heard.");

  byId("emitters").replaceChildren(...heard.map(emitterItem));
  byId("history").replaceChildren(...[...view.alerts.values()].reverse().map(historyItem));
  if (status) showHealth(status);
}

function emitterItem(emitter) {
  const tag = emitter.alerted ? "alert" : emitter.standing ? "standing" : emitter.drone ? "no alert" : "";
  const snr = emitter.snr_db === null ? "" : `, ${emitter.snr_db.toFixed(0)} dB`;
  return element("li", emitter.alerted ? "alerted" : emitter.drone ? "drone" : "",
    element("div", "row", element("strong", "", title(emitter)), element("span", "tag", tag),
      element("span", "", band(emitter) + snr)),
    element("div", "evidence", emitter.evidence));
}

function historyItem(alert) {
  const lasted = duration(Math.max(1, alert.stop_s - alert.start_s));
  const state = alert.alerted ? "now" : alert.reason === "gone" ? lasted : `${lasted}, ${alert.reason}`;
  const today = new Date(alert.raised).toDateString() === new Date().toDateString();
  const day = today ? "" : `${new Date(alert.raised).toLocaleDateString([], { month: "short", day: "numeric" })} `;
  const item = element("li", alert.alerted ? "alerted" : "",
    element("div", "row", element("time", "quiet", day + timeOfDay(alert.raised)),
      element("strong", "", title(alert)), element("span", "quiet", state)));
  item.title = `${band(alert)}: ${alert.evidence}`;
  return item;
}

function showHealth(status) {
  const has = (...codes) => status.problems.some((problem) => codes.includes(problem.code));
  const overflows = status.overflows ? `, ${status.overflows} overflows` : "";
  const dropped = status.dropped_samples / Math.max(1, status.samples + status.dropped_samples);
  const tiles = [
    ["Level", dbfs(status.level_dbfs), has("gain-too-low", "no-samples", "bad-samples")],
    ["Noise floor", dbfs(status.noise_floor_dbfs), has("floor-changed")],
    ["Clipping", percent(status.clip_ratio, 2), has("saturated")],
    ["Load", percent(status.load, 0), status.load > 1],
    ["Dropped", (dropped ? percent(Math.max(dropped, 1e-4), 2) : "none") + overflows, has("dropping")],
    ["Alerts", `${status.alerts}`],
    ["Running for", duration(status.time_s)],
  ];
  if (status.classification) {
    const { label, share } = status.classification;
    tiles.push(["Model", label === null ? "asleep" : `${label}, ${percent(share, 0)}`, has("model")]);
  }
  byId("health").replaceChildren(...tiles.map(([name, value, bad]) =>
    element("div", bad ? "bad" : "", element("dt", "", name), element("dd", "", value))));
  byId("problems").replaceChildren(...status.problems.map((problem) => element("li", "", problem.message)));
  const unseen = Object.keys(status.blind_spots);
  byId("unseen").textContent = unseen.length ? `This tuning cannot see ${unseen.join(", ")}.` : "";
}

async function poll() {
  byId("clock").textContent = timeOfDay(Date.now());
  // A hidden tab's timers are slowed, which must not pass for a stall.
  const query = new URLSearchParams({ run: view?.run ?? "", since: view?.next ?? 0, viewer: document.hidden ? "" : viewer });
  let news = null;
  try {
    const response = await fetch(`news?${query}`, { signal: AbortSignal.timeout(ANSWER_MS) });
    if (response.status === 401) location.reload();
    news = await response.json();
  } catch {
    setVerdict("offline", "No contact", "The sensor does not answer. What is shown is out of date.");
  }
  setTimeout(poll, news && !document.hidden ? POLL_MS : 5 * POLL_MS);
  if (news) take(news);
}

const leave = () => navigator.sendBeacon(`leave?viewer=${viewer}`);
addEventListener("pagehide", leave);
document.addEventListener("visibilitychange", () => document.hidden && leave());
addEventListener("resize", () => view?.waterfall.draw());
// The token is in a cookie by now, and need not stand on the wall.
history.replaceState(null, "", location.pathname);
drawScale(byId("scale"));
poll();
