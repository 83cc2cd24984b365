// Open incidents with their actions, and the history of closed ones and of deaf spells.

import { act, ask, band, byId, decibels, duration, element, moment, setChildren, setOrder, setText, timeOfDay } from "./parts.js";

const LEVELS = ["drone", "suspect", "friendly"];
const TRENDS = { stronger: "↑ stronger", weaker: "↓ weaker", steady: "steady" };
const MARKS = { false: "false alarm", ours: "ours" };
const SPELLS = { silent: "No word from", stopped: "Stopped:" };
const SENSOR_COLOURS = ["#6cb6ff", "#f69d50", "#8ddb8c", "#dcbdfb", "#fc8dc7", "#e8edf4"];
const DETAILS_MS = 2000;

const joined = (...parts) => parts.filter(Boolean).join(" · ");

class Card {
  constructor(canLearn) {
    this.item = byId("incident").content.firstElementChild.cloneNode(true);
    this.canLearn = canLearn;
    this.part("details").addEventListener("toggle", () => this.loadDetails());
    for (const button of this.item.querySelectorAll("[data-action]")) {
      button.addEventListener("click", () => this.send({ ...button.dataset }));
    }
    this.part(".learn").addEventListener("submit", (event) => {
      event.preventDefault();
      setText(this.part("output"), "Learning…");
      this.send({ action: "learn", name: event.target.link.value, ours: event.submitter?.name === "ours" });
    });
  }

  part(selector) {
    return this.item.querySelector(selector);
  }

  async send(order) {
    try {
      setText(this.part("output"), (await act({ ...order, id: this.incident.incident })).message);
      // The news brings an open incident's new state, but not that of one far down the history.
      const change = { false: { mark: "false" }, ours: { mark: "ours" }, unmark: { mark: null } }[order.action];
      this.show({ ...this.incident, ...change });
    } catch (error) {
      setText(this.part("output"), `Not done. ${error.message}`);
    }
  }

  show(incident) {
    this.incident = incident;
    const { level, mark, label, title, sensors, acknowledged } = incident;
    const open = incident.state !== "close";
    const alarming = open && level !== "friendly" && !mark;
    this.item.className = `incident ${mark === "false" ? "dismissed" : level}${alarming && !acknowledged ? " new" : ""}`;
    setText(this.part("time"), moment(incident.opened));
    setText(this.part(".title"), label && !title.includes(label) ? `${label}: ${title}` : title);
    setText(this.part(".level"), level === "friendly" && !mark ? level : "");
    setText(this.part(".mark"), MARKS[mark] ?? (acknowledged && open ? `seen ${timeOfDay(acknowledged)}` : ""));
    const now = incident.on_air ? joined(decibels(incident.snr_db), TRENDS[incident.trend]) : `last heard ${timeOfDay(incident.last_heard)}`;
    setText(this.part(".figure"), open ? now : duration(incident.duration_s));
    const best = sensors.length > 1 ? `best at ${incident.best_sensor}, of ${sensors.length} sensors` : `at ${incident.best_sensor}`;
    setText(this.part(".said"), joined(
      document.body.classList.contains("hub") && best,
      open && `for ${duration(incident.duration_s)}`,
      incident.peak_snr_db !== null && `peak ${decibels(incident.peak_snr_db)}`,
      incident.links.filter((link) => link !== "unknown").join(", "),
      !open && incident.reason !== "gone" && `closed: ${incident.reason}`,
      incident.simulated && "simulated"));
    const shown = { acknowledge: alarming && !acknowledged, false: !mark && level !== "friendly", ours: !mark && level !== "friendly", unmark: mark };
    for (const button of this.item.querySelectorAll("[data-action]")) {
      button.hidden = !shown[button.dataset.action] || (!open && "hours" in button.dataset);
    }
    this.part(".learn").hidden = !(this.canLearn && incident.links.includes("unknown"));
    if (open ? Date.now() > this.loadedAt + DETAILS_MS : this.loadedOpen) this.loadDetails();
  }

  async loadDetails() {
    if (!this.part("details").open) return;
    const { incident } = this;
    [this.loadedAt, this.loadedOpen] = [Date.now(), incident.state !== "close"];
    const strongest = incident.by_sensor.toSorted((a, b) => b.peak_snr_db - a.peak_snr_db).slice(0, SENSOR_COLOURS.length);
    const sensors = incident.by_sensor.filter((one) => strongest.includes(one));
    const colours = new Map(sensors.map((one, index) => [one.sensor, SENSOR_COLOURS[index]]));
    setChildren(this.part(".by-sensor"), sensors.length < 2 ? [] : sensors.map((one) => {
      const swatch = element("i", "swatch");
      swatch.style.background = colours.get(one.sensor);
      const now = one.on_air && joined(decibels(one.snr_db), TRENDS[one.trend]);
      return element("li", "", swatch, element("strong", "", one.sensor), ` ${joined(now, `peak ${decibels(one.peak_snr_db)}`)}`);
    }));
    setChildren(this.part(".signals"), incident.signals.map((signal) =>
      element("li", "evidence", element("strong", "", signal.link), ` ${band(signal)}: ${signal.evidence}`)));
    const details = await ask("incident", { id: incident.incident }).catch(() => null);
    if (!details) return;
    setChildren(this.part(".chart"), chart(details.levels, colours));
    setText(this.part(".clips"), joined(...details.clips.map((path) => `Clip: ${path}`), `Incident ${incident.incident}`));
  }
}

function chart(levels, colours) {
  const series = Object.entries(levels).filter(([sensor]) => colours.has(sensor));
  const points = series.flatMap(([, own]) => own);
  if (points.length < 2) return [];
  const [times, snrs] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const top = 10 * Math.ceil(Math.max(...snrs, 0) / 10 + 0.1);
  const draw = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const svg = draw("svg", { viewBox: `0 0 1000 ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": "SNR over time" });
  for (const [sensor, own] of series) {
    const line = own.map(([time, snr]) => `${(1000 * (time - first)) / (last - first || 1)},${top - Math.max(0, snr)}`);
    svg.append(draw("polyline", { points: [line[0], ...line].join(" "), stroke: colours.get(sensor) }));
  }
  const label = (className, text) => element("span", className, text);
  return [label("top", `${top} dB`), label("foot", "0"), svg, label("from", timeOfDay(1000 * first)), label("to", timeOfDay(1000 * last))];
}

function spellItem({ sensor, code, message, start_unix_s: start, stop_unix_s: stop }) {
  const heading = element("summary", "", element("time", "", moment(1000 * start)),
    element("span", "title", SPELLS[code] ? `${SPELLS[code]} ${sensor}` : `${sensor} could not hear (${code})`),
    element("span", "figure", stop === null ? "still" : duration(stop - start)));
  return element("li", "spell", element("details", "", heading, element("p", "more evidence", message)));
}

export class Incidents {
  constructor(canLearn) {
    Object.assign(this, { canLearn, cards: new Map(), rows: new Map(), revision: null, olderUnixS: undefined });
    byId("older").onclick = () => this.load(this.olderUnixS);
  }

  // An incident keeps its card when it closes, with whatever is open or typed in it.
  card(incident) {
    if (!this.cards.has(incident.incident)) this.cards.set(incident.incident, new Card(this.canLearn));
    const card = this.cards.get(incident.incident);
    card.show(incident);
    return card.item;
  }

  show({ incidents, revision }) {
    const urgency = (one) => (one.mark === "false" ? 3 : LEVELS.indexOf(one.level));
    for (const one of incidents) this.rows.delete(one.incident);
    setOrder(byId("incidents"), incidents.toSorted((a, b) => urgency(a) - urgency(b)).map((one) => this.card(one)));
    if (revision !== this.revision && !this.loading) this.load().then((loaded) => loaded && (this.revision = revision));
  }

  async load(untilUnixS) {
    this.loading = true;
    const page = await ask("history", untilUnixS ? { until: untilUnixS } : {}).catch(() => null);
    this.loading = false;
    if (!page) return false;
    // A new first page that does not reach the rows at hand would leave a hole before them.
    const joins = [...this.rows.values()].some((row) => row.atUnixS >= page.older_unix_s);
    if (untilUnixS || !joins) this.olderUnixS = page.older_unix_s;
    if (!untilUnixS && !joins) this.rows.clear();
    for (const row of page.rows) {
      const key = row.incident ?? `${row.sensor} ${row.code} ${row.start_unix_s}`;
      const known = this.rows.get(key);
      const item = row.incident ? this.card(row) : known?.stop === row.stop_unix_s ? known.item : spellItem(row);
      this.rows.set(key, { item, atUnixS: row.at_unix_s, stop: row.stop_unix_s });
    }
    setOrder(byId("history"), [...this.rows.values()].sort((a, b) => b.atUnixS - a.atUnixS).map((row) => row.item));
    byId("older").hidden = !this.olderUnixS;
    return true;
  }
}
