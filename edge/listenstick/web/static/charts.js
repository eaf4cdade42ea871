// The envelope spectrum and the trend, as SVG.

import { html, keyed, svg } from "./dom.js";
import { isAlarm, part, signed, when } from "./words.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [26, 330, 16, 100];
const JOINED_S = 300; // the present value is joined to a line that ended no longer ago
// Each fault has its own shape as well as its own colour.
const MARKS = new Map([
  ["outer", { name: "BPFO", path: "M-3.2,0a3.2,3.2 0 1 0 6.4,0a3.2,3.2 0 1 0-6.4,0" }],
  ["inner", { name: "BPFI", path: "M-3,-3h6v6h-6z" }],
  ["ball", { name: "2 BSF", path: "M0,-4.2l4.2,7h-8.4z" }],
  ["cage", { name: "FTF", path: "M0,-4.2l4.2,4.2l-4.2,4.2l-4.2,-4.2z" }],
]);
const OTHER_MARK = "M0,4.2l4.2,-7h-8.4z";

const text = (x, y, anchor, words, name = "") => svg("text", { x, y, "text-anchor": anchor, class: name }, String(words));
const tone = (fault) => (MARKS.has(fault) ? fault : "other");

// Round values from low to high, at most about `count` of them.
function ticks(low, high, count) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((n) => n * unit).find((each) => (high - low) / each <= count);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(6));
}

// `draw` is given the functions that place a value on each axis.
function chart(title, [first, last], levels, leastDb, draw) {
  const [low, high] = [Math.min(0, ...levels), Math.max(leastDb, ...levels)];
  const x = (at) => +(LEFT + ((RIGHT - LEFT) * (at - first)) / (last - first || 1)).toFixed(1);
  const y = (db) => +(BOTTOM - ((BOTTOM - TOP) * (db - low)) / (high - low)).toFixed(1);
  const grid = ticks(low, high, 4).map((db) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(db), y2: y(db) }),
    text(LEFT - 4, y(db) + 3, "end", db),
  ]);
  const line = (points) => svg("polyline", { points: points.map(([at, db]) => `${x(at)},${y(db)}`).join(" ") });
  return [html("h3", "", title), svg("svg", { viewBox: "0 0 340 118", role: "img", "aria-label": title }, grid, draw(x, y, line))];
}

function mark(fault, x, y) {
  return svg("path", { d: MARKS.get(fault)?.path ?? OTHER_MARK, transform: `translate(${x} ${y})`, class: tone(fault) });
}

function legend(lines) {
  const faults = [...new Set(lines.map((line) => line.fault))];
  const entries = faults.map((fault) => {
    const { found_hz, harmonic } = lines.find((line) => line.fault === fault);
    const name = MARKS.has(fault) ? `${part(fault)} (${MARKS.get(fault).name})` : part(fault);
    return html("span", "", svg("svg", { viewBox: "-5 -5 10 10" }, mark(fault, 0, 0)), `${name}, 1× at ${(found_hz / harmonic).toFixed(1)} Hz`);
  });
  return entries.length > 0 && html("p", "legend", entries);
}

function caption({ spectrum, state, window: heard }, ago) {
  if (spectrum.of === "raising") return `As it was when the alarm was raised, ${ago}.`;
  if (spectrum.of === "alarm") return `As it was when the fault was last heard, ${ago}.`;
  const lost = isAlarm(state) && !isAlarm(heard.state);
  return `The latest sound, ${ago}.${lost ? " The spectrum of the alarm is no longer kept." : ""}`;
}

export function spectrumChart(bearing, ago) {
  const { step_hz, db } = bearing.spectrum;
  const topHz = db.length * step_hz;
  const lines = bearing.spectrum.lines.filter((line) => line.found_hz <= topHz);
  const points = db.map((level, i) => [(i + 0.5) * step_hz, Math.max(level, 0)]);
  const levels = [...points.map(([, level]) => level), ...lines.map((line) => line.db)];
  const drawing = chart("Envelope spectrum, dB over the noise", [0, topHz], levels, 20, (x, y, line) => {
    const labelled = [];
    const hasRoom = (at) => labelled.every(([left, top]) => Math.abs(left - at[0]) > 13 || Math.abs(top - at[1]) > 9) && labelled.push(at);
    return [
      ticks(0, 0.97 * topHz, 6).map((hz) => [
        svg("line", { x1: x(hz), x2: x(hz), y1: TOP, y2: BOTTOM + 3 }),
        text(x(hz), 114, "middle", hz || "0 Hz", "hz"),
      ]),
      line(points),
      lines.map(({ fault, harmonic, found_hz, db: level }) => {
        const at = [x(found_hz), y(level)];
        return [mark(fault, ...at), hasRoom(at) && text(at[0], at[1] - 6, "middle", `${harmonic}×`, `mark ${tone(fault)}`)];
      }),
    ];
  });
  return html("figure", "spectrum", drawing, legend(lines), html("figcaption", "quiet", caption(bearing, ago)));
}

// It runs to the monitor's present, so that time without a measurement shows as a gap.
export function trendChart({ trend, baseline, window: heard }, time) {
  const now = Date.parse(time);
  const segments = trend.segments.map((points) => points.map(([at, db]) => [Date.parse(at), db]));
  if (!segments.length) {
    const note = baseline.state !== "none" || heard.health_db !== null ? "The trend starts once the machine has been measured for a while." : "There is no trend without a baseline.";
    return keyed("no trend", html("p", "quiet", note));
  }
  if (heard.health_db !== null) {
    if (now - segments.at(-1).at(-1)[0] > 1000 * JOINED_S) segments.push([]);
    segments.at(-1).push([now, heard.health_db]);
  }
  const points = segments.flat();
  const [first, [lastTime, lastDb]] = [points[0][0], points.at(-1)];
  const end = Math.max(now, lastTime);
  const drawing = chart("Trend, dB over the baseline", [first, end], points.map(([, db]) => db), 6, (x, y, line) => [
    segments.map((each) => line(each.length > 1 ? each : [each[0], each[0]])),
    svg("circle", { cx: x(lastTime), cy: y(lastDb), r: 3 }),
    text(Math.max(x(lastTime), 70), y(lastDb) - 6, "end", `${signed(lastDb)} dB`, "latest"),
    text(LEFT, 114, "start", when(first)),
    text(RIGHT, 114, "end", when(end)),
  ]);
  return html("figure", "trend", drawing);
}
