// One chart: uPlot draws its axes and curves, SVG its marks, and a finger or a mouse zooms it.

import { html, present, svg } from "./dom.js";

const { uPlot } = globalThis;
export const ROW_PX = 13; // of a row of ticks or labels above the curves
const AXIS_PX = 48;
const TAP_PX = 8; // a finger that moves less has tapped
const NARROWEST = 1e-4; // the share of the whole that a view may shrink to
const NO_VALUE = -32768; // as in traces.py

export const label = (x, y, anchor, words, name = "") => svg("text", { x, y, "text-anchor": anchor, class: name }, String(words));
export const upright = (x, y1, y2, name) => svg("line", { x1: x, x2: x, y1, y2, class: name });
export const dot = (cx, cy, name) => svg("circle", { cx, cy, r: 3, class: name });
export const toneOf = (part) => (["outer", "inner", "ball", "cage"].includes(part) ? part : "trace");
export const figures = (value, digits) => String(+value.toPrecision(digits));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

// Writes a time in seconds since 1970. With no zone, it is the browser's.
export const [DAY, HOUR] = [{ day: "numeric", month: "short" }, { hour: "2-digit", minute: "2-digit" }];
export const written = (time, zone, form) => new Date(1000 * time).toLocaleString("en-GB", { timeZone: zone ?? undefined, ...form });
export const dated = (time, zone) => written(time, zone, { ...DAY, year: "numeric", ...HOUR }).replace(", 00:00", "");
export const takeName = ({ label: words, time }, zone) => present([time && dated(time, zone), words]).join(": ");

// Little-endian 16-bit counts of `step`, from base64.
export function decoded(text, step) {
  const counts = new Int16Array(Uint8Array.from(atob(text), (sign) => sign.charCodeAt(0)).buffer);
  return Array.from(counts, (count) => (count === NO_VALUE ? null : count * step));
}

// The part of evenly spaced values that a view shows, with one more at each end.
export function inView(values, step, [low, high]) {
  const first = Math.max(Math.floor(low / step), 0);
  const y = values.slice(first, Math.ceil(high / step) + 1);
  return { x: y.map((_, i) => (first + i) * step), y };
}

export function pushButton(text, act, name = text) {
  return Object.assign(html("button", "", text), { type: "button", ariaLabel: name, onclick: act });
}

export function choice(name, options, act) {
  const select = html("select", "", options.map(([value, text]) => Object.assign(html("option", "", text), { value })));
  return Object.assign(select, { ariaLabel: name, onchange: () => act(select.value) });
}

// The stretch of an axis that some charts show. `changed` must draw them again.
export class Zoom {
  constructor(changed) {
    Object.assign(this, { changed, whole: [0, 1], first: null, chosen: null });
  }

  get view() {
    return this.chosen ?? this.first ?? this.whole;
  }

  show(low, high) {
    const [start, end] = this.whole;
    const span = clamp(high - low, NARROWEST * (end - start), end - start);
    const from = clamp((low + high - span) / 2, start, end - span);
    this.chosen = [from, from + span];
    this.changed();
  }

  // `centre` gives the cursor's place, if there is one.
  buttons(centre) {
    const by = (factor) => () => {
      const [low, high] = this.view;
      const [middle, half] = [centre() ?? (low + high) / 2, (factor * (high - low)) / 2];
      this.show(middle - half, middle + half);
    };
    return [pushButton("+", by(1 / 3), "Zoom in"), pushButton("−", by(3), "Zoom out"), pushButton("All", () => this.show(...this.whole), "Show all")];
  }
}

// `tapped` is given the place on the axis, and how far from it a finger may have meant.
export function chart(zoom, tapped) {
  const [marks, chosen] = [svg("svg", {}), html("div", "chosen")];
  const node = Object.assign(html("div", "plot", marks, chosen), { role: "img" });
  let plot = null;

  // Of a pointer, as a share of the plot's width.
  const share = ({ clientX }) => (clientX - plot.over.getBoundingClientRect().left) / plot.over.offsetWidth;
  const at = (part, [low, high] = zoom.view) => low + part * (high - low);
  const fingers = new Map();
  let [startView, pinched] = [null, false];

  node.onpointerdown = (event) => {
    node.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, { now: share(event) });
    for (const finger of fingers.values()) finger.start = finger.now;
    [startView, pinched] = [zoom.view, fingers.size > 1];
  };
  node.onpointermove = (event) => {
    if (!fingers.has(event.pointerId)) return;
    fingers.get(event.pointerId).now = share(event);
    const [one, other] = fingers.values();
    const px = plot.over.offsetWidth;
    chosen.style.left = `${plot.over.offsetLeft + px * Math.min(one.start, one.now)}px`;
    chosen.style.width = `${pinched ? 0 : px * Math.abs(one.now - one.start)}px`;
    // What lay under each of two fingers stays under it.
    const span = other && (at(other.start, startView) - at(one.start, startView)) / (other.now - one.now);
    if (span > 0) zoom.show(at(one.start, startView) - one.now * span, at(one.start, startView) + (1 - one.now) * span);
  };
  node.onpointerup = node.onpointercancel = (event) => {
    const finger = fingers.get(event.pointerId);
    fingers.delete(event.pointerId);
    chosen.style.width = 0;
    if (!finger || pinched || event.type === "pointercancel") return;
    const reach = TAP_PX / plot.over.offsetWidth;
    const [from, to] = [finger.start, finger.now].map((part) => clamp(part, 0, 1)).sort((a, b) => a - b);
    if (to - from > reach) zoom.show(at(from), at(to));
    else tapped(at(from), at(reach) - at(0));
  };

  // `unit` is what one step of the written axis stands for. `annotate` is given the functions that
  // place a value on each axis, and the plot's edges.
  function draw({ title, height, rows = 0, range, curves, annotate, unit = 1, xAxis = {}, yAxis = {}, rightPx = 14, clock }) {
    const style = getComputedStyle(node);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const axis = { stroke: colour("grey"), font: "11px system-ui, sans-serif", gap: 2, grid: { stroke: colour("rule"), width: 1 }, ticks: { show: false } };
    const [width, tall] = [node.clientWidth, height + rows * ROW_PX];
    const placed = (drawn) => {
      const { left, top, width: across, height: down } = Object.fromEntries(Object.entries(drawn.bbox).map(([key, px]) => [key, px / uPlot.pxRatio]));
      const x = (value) => left + drawn.valToPos(value / unit, "x");
      const y = (value) => top + drawn.valToPos(clamp(value, ...range), "y");
      marks.setAttribute("viewBox", `0 0 ${width} ${tall}`);
      marks.replaceChildren(...present([annotate(x, y, { left, top, right: left + across, bottom: top + down })]));
    };
    const series = curves.map(({ tone, thickness = 1, dash, floor }) => ({
      stroke: colour(tone),
      width: thickness,
      dash,
      fill: floor === undefined ? null : colour("card"), // which hides the curves behind it
      fillTo: floor,
      paths: uPlot.paths.linear(),
      points: { show: false },
      facets: [{ scale: "x" }, { scale: "y" }],
    }));
    plot?.destroy();
    node.ariaLabel = title;
    plot = new uPlot(
      {
        mode: 2, // each curve has its own x
        width,
        height: tall,
        padding: [rows * ROW_PX + 6, rightPx, 0, 0],
        legend: { show: false },
        cursor: { show: false },
        select: { show: false },
        tzDate: clock,
        scales: { x: { time: Boolean(clock), range: zoom.view.map((value) => value / unit) }, y: { range } },
        axes: [{ ...axis, size: 20, space: 55, ...xAxis }, { ...axis, size: AXIS_PX, space: 24, ...yAxis }],
        series: [{}, ...series],
        hooks: { draw: [placed] },
      },
      [null, ...curves.map(({ x, y }) => [x.map((value) => value / unit), y])],
      node,
    );
  }

  // For a chart of many points, which need not be drawn again whenever another one changes.
  let drawnFrom = [];
  function isStale(...from) {
    const [before, now] = [drawnFrom, [node.clientWidth, getComputedStyle(node).color, ...zoom.view, ...from]];
    drawnFrom = now;
    return now.some((each, i) => each !== before[i]);
  }

  return { node, draw, isStale };
}
