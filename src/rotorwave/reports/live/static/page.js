// Fetches the news of a sensor or a hub, and shows it.

import { Incidents } from "./incidents.js";
import { act, ask, band, byId, decibels, duration, element, moment, setChildren, setText, timeOfDay } from "./parts.js";
import { Sound } from "./sound.js";
import { Waterfall, drawScale } from "./waterfall.js";

const POLL_MS = { sensor: 200, hub: 500, hidden: 1000 };
const FROZEN_MS = 2000;
const SENSOR_STATES = ["silent", "deaf", "stopped", "listening"];

const viewer = Math.random().toString(36).slice(2);
const sound = new Sound(byId("sound"));
const percent = (share, digits) => (share === null ? "–" : `${(100 * share).toFixed(digits)} %`);
const dbfs = (level) => (level === null ? "–" : `${decibels(level)}FS`);
let view = null;

function begin(news) {
  const hub = !news.items;
  view = { run: news.run, hub, incidents: new Incidents(news.can_learn), waterfall: hub ? null : new Waterfall(byId("waterfall"), news) };
  document.body.classList.toggle("hub", hub);
  byId("network").hidden = !hub;
  byId("spectrum").hidden = byId("on-air").hidden = hub;
  byId("simulated").hidden = !news.simulated;
  setText(byId("sensor"), news.sensor);
  setText(byId("source"), hub ? "hub" : `${news.source}, ${+(news.sample_rate_hz / 1e6).toFixed(3)} MS/s`);
  if (!hub) setText(byId("scale-high"), `+${news.scale_db[1]} dB`);
}

function take(news) {
  if (news.run !== view?.run) begin(news);
  const { status } = news;
  Object.assign(view, { news, heardAt: Date.now() });
  setVerdict(news.state, news.verdict, status?.last ? `Stopped at ${moment(status.time)}. ${news.summary}` : news.summary);
  view.incidents.show(news);
  if (view.hub) setChildren(byId("sensors"), sensorItems(news));
  else for (const item of news.items) view.waterfall.add(item);
  if (news.items?.length) view.drawnAt = Date.now();
  if (status && status.time !== view.statusTime) {
    view.statusTime = status.time;
    setChildren(byId("problems"), status.problems.map((problem) => element("li", "", problem.message)));
    setChildren(byId("health"), (view.hub ? hubTiles : sensorTiles)(status).map(([name, value, bad]) =>
      element("div", bad ? "bad" : "", element("dt", "", name), element("dd", "", value))));
    if (!view.hub) showEmitters(status);
  }
  drawWaterfall(news.items?.length);
}

function lose() {
  drawWaterfall(false);
  if (view?.news.state === "stopped") return;
  const since = view ? ` since ${moment(view.heardAt)}, ${duration((Date.now() - view.heardAt) / 1000)} ago` : "";
  setVerdict("offline", "No contact", `No answer${since}. What is shown is out of date.`);
}

function setVerdict(state, verdict, summary) {
  document.body.dataset.state = state;
  setText(byId("verdict"), verdict);
  setText(byId("summary"), summary);
  document.title = [verdict, view?.news.sensor, "rotorwave"].filter(Boolean).join(" · ");
  const unseen = (level) => view?.news.incidents.some((one) => one.level === level && !one.acknowledged && !one.mark);
  const fault = ["impaired", "offline", "stopped"].includes(state) ? "fault" : null;
  sound.follow(fault ?? ["drone", "suspect"].find(unseen));
}

function drawWaterfall(changed) {
  if (!view?.drawnAt) return;
  const frozenAt = Date.now() > view.drawnAt + FROZEN_MS ? view.drawnAt : null;
  if (!changed && frozenAt === view.waterfall.frozenAt) return;
  view.waterfall.frozenAt = frozenAt;
  setText(byId("frozen"), frozenAt ? `frozen at ${moment(frozenAt)}` : "");
  view.waterfall.draw();
}

function showEmitters(status) {
  setChildren(byId("emitters"), status.emitters.map((emitter) => {
    const kind = emitter.friendly ? "friendly" : emitter.suspect ? "suspect" : emitter.alerted ? "drone" : "";
    const tag = emitter.standing ? "standing" : emitter.drone && !kind ? "unconfirmed" : "";
    const title = emitter.by_model ? `${emitter.label}, by the model` : emitter.link;
    return element("li", kind,
      element("div", "row", element("strong", "", title), element("span", "tag", tag),
        element("span", "figure", [band(emitter), decibels(emitter.snr_db)].filter(Boolean).join(", "))),
      element("div", "evidence", emitter.evidence));
  }));
  const unseen = Object.keys(status.blind_spots);
  const partial = Object.keys(status.partial_coverage);
  setText(byId("unseen"), [
    unseen.length && `This tuning cannot see ${unseen.join(", ")}.`,
    partial.length && `It hears only some channels of ${partial.join(", ")}.`,
  ].filter(Boolean).join(" "));
}

function sensorItems({ sensors, incidents }) {
  const hearing = new Map();
  for (const incident of incidents.filter((one) => one.mark !== "false")) {
    for (const one of incident.by_sensor.filter((level) => level.on_air)) {
      const best = one.sensor === incident.best_sensor && incident.sensors.length > 1;
      const outranked = hearing.get(one.sensor)?.level === "drone" && incident.level !== "drone";
      if (!outranked) hearing.set(one.sensor, { level: incident.level, best, snr: one.snr_db });
    }
  }
  const order = (a, b) => hearing.has(b.name) - hearing.has(a.name) ||
    SENSOR_STATES.indexOf(a.state) - SENSOR_STATES.indexOf(b.state) || a.name.localeCompare(b.name, undefined, { numeric: true });
  return sensors.toSorted(order).map(({ name, state, since_unix_s: since, position, problems }) => {
    const hears = hearing.get(name);
    const said = since ? `${state} since ${moment(1000 * since)}` : hears ? `hears it at ${decibels(hears.snr) || "an unknown level"}` : state;
    const item = element("li", since ? "spell" : hears?.level ?? "listening",
      element("div", "row", element("strong", "", name), element("span", "tag", hears?.best ? "best" : "")),
      element("div", "", said),
      element("div", "evidence", position?.map((degrees) => degrees.toFixed(4)).join(", ") ?? ""),
      ...problems.map((message) => element("div", "evidence", message)));
    if (state === "silent" || state === "stopped") {
      item.append(Object.assign(element("button", "", "Retire"), { value: name, title: "Stop expecting this sensor, until it reports again" }));
    }
    return item;
  });
}

function sensorTiles(status) {
  const has = (...codes) => status.problems.some((problem) => codes.includes(problem.code));
  const overflows = status.overflows ? `, ${status.overflows} overflows` : "";
  const dropped = status.dropped_samples / Math.max(1, status.samples + status.dropped_samples);
  const tiles = [
    ["Level", dbfs(status.level_dbfs), has("gain-too-low", "no-samples", "bad-samples")],
    ["Noise floor", dbfs(status.noise_floor_dbfs), has("floor-changed", "blinded")],
    ["Clipping", percent(status.clip_ratio, 2), has("saturated")],
    ["Load", percent(status.load, 0), status.load > 1],
    ["Dropped", (dropped ? percent(Math.max(dropped, 1e-4), 2) : "none") + overflows, has("dropping")],
    ["Running for", duration(status.time_s)],
  ];
  if (status.classification) {
    const { label, share } = status.classification;
    tiles.push(["Model", label === null ? "asleep" : `${label}, ${percent(share, 0)}`, has("model")]);
  }
  return tiles;
}

function hubTiles(status) {
  const states = Object.values(status.sensors);
  const listening = states.filter((state) => state === "listening").length;
  return [
    ["Listening", `${listening} of ${states.length}`, listening < states.length],
    ["Messages", status.messages.toLocaleString()],
    ["Repeated", status.repeated_messages.toLocaleString()],
    ["Bad", status.bad_messages.toLocaleString(), status.bad_messages > 0],
    ["Running for", duration(status.time_s)],
  ];
}

async function poll() {
  setText(byId("clock"), timeOfDay(Date.now()));
  // A hidden tab's timers are slowed, which must not pass for a stall.
  const query = { run: view?.run ?? "", since: view?.news.next ?? 0, viewer: document.hidden ? "" : viewer };
  const news = await ask("news", query).catch(() => null);
  setTimeout(poll, POLL_MS[!news || document.hidden ? "hidden" : news.items ? "sensor" : "hub"]);
  if (news) take(news);
  else lose();
}

const leave = () => navigator.sendBeacon(`leave?viewer=${viewer}`);
addEventListener("pagehide", leave);
document.addEventListener("visibilitychange", () => document.hidden && leave());
new ResizeObserver(() => view?.waterfall?.draw()).observe(byId("frame"));
byId("sensors").addEventListener("click", ({ target }) => target.value && act({ action: "retire", id: target.value }));
drawScale(byId("scale"));
poll();
