// The waterfall: a panel for each centre frequency on one time axis, with the newest at the top.

const ROWS = 800;
const MOST_PANELS = 16;
const MOST_BOXES = 4000;
// Boxes of one link on one channel are joined across a pause of this length.
const JOIN_S = 0.35;
// A signal with no name must last this long to be worth a label.
const NAMED_UNKNOWN_S = 1;
// Cool colours, which leave red to the drones' boxes.
const COLOURS = [[5, 8, 20], [16, 34, 78], [22, 88, 150], [32, 160, 170], [150, 220, 140], [255, 250, 205]];

const palette = Uint8ClampedArray.from({ length: 1024 }, (_, index) => {
  const [position, part] = [((index >> 2) / 256) * (COLOURS.length - 1), index & 3];
  const [low, high] = COLOURS.slice(Math.floor(position));
  return part === 3 ? 255 : low[part] + (high[part] - low[part]) * (position % 1);
});
const packedPalette = new Uint32Array(palette.buffer);

export function drawScale(canvas) {
  canvas.getContext("2d").putImageData(new ImageData(palette, 256), 0, 0);
}

// Row n of the stream is kept in row n modulo ROWS of the picture, counted from its foot.
class Panel {
  constructor(centerHz, bins) {
    this.centerHz = centerHz ?? 0;
    this.picture = Object.assign(document.createElement("canvas"), { width: bins, height: ROWS });
    this.context = this.picture.getContext("2d");
    this.boxes = [];
    this.nextRow = 0;
  }

  clearUpTo(row) {
    for (let at = Math.max(this.nextRow, row - ROWS); at < row; at++) {
      this.context.clearRect(0, ROWS - 1 - (at % ROWS), this.picture.width, 1);
    }
    this.nextRow = Math.max(this.nextRow, row);
  }

  addStrip(strip, rowS) {
    const [first, stop] = [strip.start_s, strip.stop_s].map((s) => Math.round(s / rowS));
    const levels = atob(strip.pixels);
    const line = new ImageData(strip.bins, 1);
    const pixels = new Uint32Array(line.data.buffer);
    this.clearUpTo(stop);
    for (let row = first; row < stop; row++) {
      const from = Math.floor(((row - first) / (stop - first)) * (levels.length / strip.bins));
      for (let bin = 0; bin < strip.bins; bin++) {
        pixels[bin] = packedPalette[levels.charCodeAt(from * strip.bins + bin)];
      }
      this.context.putImageData(line, 0, ROWS - 1 - (row % ROWS));
    }
  }

  addBox(box) {
    const middleHz = (box.low_hz + box.high_hz) / 2;
    const same = !box.hops && this.boxes.findLast((other) =>
      other.link === box.link && kindOf(other) === kindOf(box) && !other.hops &&
      other.low_hz < middleHz && middleHz < other.high_hz &&
      box.start_s < other.stop_s + JOIN_S && other.start_s < box.stop_s + JOIN_S);
    if (!same) {
      this.boxes.push(box);
      return;
    }
    same.start_s = Math.min(same.start_s, box.start_s);
    same.stop_s = Math.max(same.stop_s, box.stop_s);
    for (const edge of ["low_hz", "high_hz"]) same[edge] += 0.05 * (box[edge] - same[edge]);
  }
}

const kindOf = (box) => (box.drone ? "drone" : box.suspect ? "suspect" : "other");
const nameOf = (box) => (box.suspect ? "possible drone" : box.link);

export class Waterfall {
  constructor(canvas, { span_s: spanS, sample_rate_hz: rateHz }) {
    Object.assign(this, { canvas, spanS, rateHz, rowS: spanS / ROWS, nowS: 0, frozenAt: null, panels: new Map() });
  }

  add(item) {
    if (item.kind === "strip") {
      const panel = this.panels.get(item.center_hz) ?? new Panel(item.center_hz, item.bins);
      this.panels.delete(item.center_hz);
      this.panels.set(item.center_hz, panel);
      if (this.panels.size > MOST_PANELS) this.panels.delete(this.panels.keys().next().value);
      panel.addStrip(item, this.rowS);
      this.nowS = Math.max(this.nowS, item.stop_s);
    } else {
      for (const box of item.boxes) this.panels.get(item.center_hz)?.addBox(box);
    }
  }

  draw() {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((n) => Math.round(n * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const em = Math.round(0.85 * parseFloat(style.fontSize) * devicePixelRatio);
    const context = canvas.getContext("2d");
    Object.assign(context, { font: `${em}px ${style.fontFamily}`, textBaseline: "middle", textAlign: "right" });
    context.clearRect(0, 0, width, height);

    const [left, plotHeight, gap] = [3 * em, height - 1.8 * em, Math.round(em / 2)];
    context.fillStyle = colour("quiet");
    for (let ageS = 0; ageS < this.spanS; ageS++) {
      context.fillText(ageS ? `${ageS} s` : this.frozenAt ? "0 s" : "now", left - gap, Math.max(em / 2, (ageS / this.spanS) * plotHeight));
    }
    const panels = [...this.panels.values()].sort((a, b) => a.centerHz - b.centerHz);
    const step = Math.floor((width - left + gap) / panels.length);
    panels.forEach((panel, index) => {
      context.save();
      context.translate(left + index * step, 0);
      this.drawPanel(context, panel, { width: step - gap, height: Math.floor(plotHeight), em, colour });
      context.restore();
    });
  }

  drawPanel(context, panel, view) {
    const { width, height, em, colour } = view;
    const x = (hz) => ((hz - panel.centerHz) / this.rateHz + 0.5) * width;
    this.drawAxis(context, panel, x, view);
    context.beginPath();
    context.rect(0, 0, width, height);
    context.clip();
    context.fillStyle = colour("ground");
    context.fill();

    const newest = Math.round(this.nowS / this.rowS);
    panel.clearUpTo(newest);
    const seam = Math.round(((newest % ROWS) / ROWS) * height);
    context.imageSmoothingEnabled = height < ROWS || width < panel.picture.width;
    for (const top of [seam - height, seam]) context.drawImage(panel.picture, 0, top, width, height);

    panel.boxes = panel.boxes.filter((box) => box.stop_s > this.nowS - this.spanS).slice(-MOST_BOXES);
    const y = (s) => ((this.nowS - s) / this.spanS) * height;
    const labels = [];
    for (const kind of ["other", "suspect", "drone"]) {
      const drone = kind !== "other";
      const thickness = (drone ? 2 : 1) * devicePixelRatio;
      context.strokeStyle = colour(kind);
      for (const box of panel.boxes.filter((box) => kindOf(box) === kind)) {
        const [left, top] = [x(box.low_hz), y(box.stop_s) - 1].map(Math.round);
        const size = [x(box.high_hz) - left, y(box.start_s) + 1 - top].map(Math.round);
        context.lineWidth = box.hops && size[0] < width / 4 ? thickness / (1 + drone) : thickness;
        // Bluetooth's thousand hops must not hide the picture.
        context.globalAlpha = drone ? 1 : box.hops ? 0.14 : 0.5;
        context.strokeRect(left + 0.5, top + 0.5, ...size);
        const stray = nameOf(box) === "unknown" && box.stop_s - box.start_s < NAMED_UNKNOWN_S;
        if (!stray) labels.push({ box, left, top });
      }
    }
    context.globalAlpha = 1;
    this.drawLabels(context, labels, view);
  }

  // The newest box of each link and channel is named, drones first, wherever there is room.
  drawLabels(context, labels, { width, em, colour }) {
    const placed = [];
    const high = Math.round(1.4 * em);
    context.textAlign = "left";
    labels.sort((a, b) => b.box.drone - a.box.drone || b.box.suspect - a.box.suspect || a.box.hops - b.box.hops || a.top - b.top);
    for (const { box, left, top } of labels) {
      const named = ({ box: other }) =>
        nameOf(other) === nameOf(box) && (box.hops || (other.low_hz < box.high_hz && box.low_hz < other.high_hz));
      if (placed.some(named)) continue;
      const wide = Math.round(context.measureText(nameOf(box)).width + 0.8 * em);
      const at = { box, wide, x: Math.max(0, Math.min(left, width - wide)), y: Math.max(0, top - high * box.hops) };
      const covers = (other) => Math.abs(other.y - at.y) < high && other.x < at.x + wide && at.x < other.x + other.wide;
      if (box.hops && placed.some(covers) && kindOf(box) === "other") continue;
      while (placed.some(covers)) at.y += high;
      placed.push(at);
      context.fillStyle = colour(kindOf(box));
      context.fillRect(at.x, at.y, wide, high);
      context.fillStyle = colour("ground");
      context.fillText(nameOf(box), at.x + 0.4 * em, at.y + high / 2);
    }
  }

  drawAxis(context, panel, x, { width, height, em, colour }) {
    const leastHz = (this.rateHz * 6.5 * em) / width;
    const decadeHz = 10 ** Math.floor(Math.log10(leastHz));
    const stepHz = decadeHz * [1, 2, 5, 10].find((factor) => factor * decadeHz >= leastHz);
    const ticksHz = [];
    for (let hz = Math.ceil((panel.centerHz - this.rateHz / 2) / stepHz) * stepHz; x(hz) < width; hz += stepHz) {
      if (x(hz) > 2.2 * em && x(hz) < width - 2.2 * em) ticksHz.push(hz);
    }
    Object.assign(context, { fillStyle: colour("quiet"), textAlign: "center" });
    for (const hz of ticksHz.length > 1 ? ticksHz : [panel.centerHz]) {
      const sign = !panel.centerHz && hz > 0 ? "+" : "";
      context.fillRect(Math.round(x(hz)), height, devicePixelRatio, 0.3 * em);
      context.fillText(`${sign}${+(hz / 1e6).toFixed(3)}${width > 6 * em ? " MHz" : ""}`, x(hz), height + 1.1 * em);
    }
  }
}
