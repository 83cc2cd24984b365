// Zooming along time in each recording's spectrogram. A view is two shares of the whole.
"use strict";

function tickMarks(low, high, most) {
  const rough = (high - low) / most;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= rough * 0.999);
  const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const marks = [];
  for (let n = Math.ceil(low / step); n * step <= high + step * 1e-6; n++) {
    const mark = document.createElement("span");
    mark.style.left = `${(100 * (n * step - low)) / (high - low)}%`;
    mark.textContent = (n * step).toFixed(digits);
    marks.push(mark);
  }
  return marks;
}

// A lane for each colour, filled where it has a burst.
function drawLanes(canvas, paths, laneCount, frameWidth) {
  const lanePixels = laneCount > 12 ? 3 : 6;
  Object.assign(canvas, { width: 1000, height: Math.max(laneCount, 1) * lanePixels });
  canvas.style.height = `${canvas.height}px`;
  const pen = canvas.getContext("2d");
  const scale = canvas.width / frameWidth;
  for (const path of paths) {
    pen.fillStyle = path.getAttribute("stroke");
    const top = path.dataset.group * lanePixels;
    for (const [, left, width] of path.getAttribute("d").matchAll(/M(\S+) \S+?h(\d+)/g)) {
      pen.fillRect(left * scale, top, Math.max(width * scale, 3), lanePixels - 1);
    }
  }
}

function enableZoom(viewer) {
  const section = viewer.closest("section");
  const [plot, image, svg, ticks] = [".plot", "img", "svg", ".x-ticks"].map((selector) =>
    viewer.querySelector(selector),
  );
  const lanes = viewer.querySelector(".navigator");
  const durationS = Number(viewer.dataset.durationS);
  const leastSpan = Math.min(8 / viewer.dataset.columns, 1);
  const { width: frameWidth, height: frameHeight } = svg.viewBox.baseVal;
  const groupButtons = viewer.querySelectorAll("button[data-group]");
  let start = 0;
  let span = 1;

  function show(newStart, newSpan) {
    span = Math.min(Math.max(newSpan, leastSpan), 1);
    start = Math.min(Math.max(newStart + (newSpan - span) / 2, 0), 1 - span);
    image.style.left = `${(-100 * start) / span}%`;
    image.style.width = `${100 / span}%`;
    svg.setAttribute("viewBox", `${start * frameWidth} 0 ${span * frameWidth} ${frameHeight}`);
    for (const path of svg.children) {
      // Outlines thin as they crowd, so that the signal under them stays visible.
      const pixelsEach = plot.clientWidth / (span * path.dataset.count);
      path.style.strokeWidth = Math.min(Math.max(pixelsEach / 10, 0.3), 1.5);
      path.style.strokeOpacity = Math.min(Math.max(pixelsEach / 4, 0.25), 1);
    }
    Object.assign(lanes.lastChild.style, { left: `${100 * start}%`, width: `${100 * span}%` });
    viewer.querySelector(".view").textContent =
      span < 1 ? `The frame marks the ${Number((100 * span).toPrecision(2))}% that is in view.` : "";
    const most = Math.min(Math.max(plot.clientWidth / 60, 3), 12);
    ticks.replaceChildren(...tickMarks(start * durationS, (start + span) * durationS, most));
  }

  function zoom(factor, place = 0.5) {
    const newSpan = Math.min(Math.max(span / factor, leastSpan), 1);
    show(start + place * (span - newSpan), newSpan);
  }

  // With no value, every box is shown again.
  function single(key, value) {
    for (const path of svg.children) {
      path.style.display = value === undefined || path.dataset[key] === value ? "" : "none";
    }
    for (const button of groupButtons) {
      button.ariaPressed = key === "group" && button.dataset.group === value;
    }
  }

  const actions = {
    in: () => zoom(2.5),
    out: () => zoom(0.4),
    earlier: () => show(start - span / 2, span),
    later: () => show(start + span / 2, span),
    all: () => (single(), show(0, 1)),
  };
  const keys = { "+": "in", "=": "in", "-": "out", ArrowLeft: "earlier", ArrowRight: "later", 0: "all" };
  const placeOf = (event) => (event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth;

  section.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    const { action, group, emitter, fromS, toS } = button?.dataset ?? {};
    if (action) actions[action]();
    if (group) single("group", button.ariaPressed === "true" ? undefined : group);
    if (emitter) {
      single("emitter", emitter);
      show(fromS / durationS, (toS - fromS) / durationS);
      viewer.scrollIntoView({ block: "center" });
    }
  });
  plot.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey || event.altKey)) actions[keys[event.key]]?.();
  });
  plot.addEventListener("dblclick", (event) => zoom(event.shiftKey ? 0.4 : 2.5, placeOf(event)));
  // A touchpad's pinch arrives as the wheel with Ctrl. The wheel alone scrolls the page.
  plot.addEventListener("wheel", (event) => {
    if (!(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    zoom(Math.exp(-Math.min(Math.max(event.deltaY, -40), 40) / 100), placeOf(event));
  }, { passive: false });

  for (const type of ["pointerdown", "pointermove"]) {
    lanes.addEventListener(type, (event) => event.buttons && show(placeOf(event) - span / 2, span));
  }

  // One pointer drags, and two pinch.
  const pointers = new Map();
  plot.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, placeOf(event));
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  plot.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, now);
    if (other === undefined) show(start - (now - before) * span, span);
    else if ((now - other) / (before - other) > 0) zoom((now - other) / (before - other), other);
  });

  plot.tabIndex = 0;
  viewer.classList.add("zooms");
  for (const control of section.querySelectorAll(".needs-script")) control.hidden = false;
  drawLanes(lanes.firstChild, svg.children, groupButtons.length, frameWidth);

  // Where the boxes would run together, begin with a stretch in which they stand apart.
  const mostBursts = Math.max(...[...svg.children].map((path) => path.dataset.count));
  if (mostBursts > plot.clientWidth / 6) {
    span = Math.min(Math.max(plot.clientWidth / (30 * mostBursts), 256 / viewer.dataset.columns), 1);
    start = viewer.dataset.focusS / durationS - span / 2;
  }
  show(start, span);
  new ResizeObserver(() => show(start, span)).observe(plot);
}

document.querySelectorAll(".viewer").forEach(enableZoom);
