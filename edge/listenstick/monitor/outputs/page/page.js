// Draws status.json. Everything from the monitor goes in as text, never as markup.
"use strict";

const POLL_MS = 2000;
const STALE_MS = 7000; // from the asking, so that a late answer is not taken for a fresh one
const PARTS = new Map([
  ["inner", "inner race"],
  ["outer", "outer race"],
  ["ball", "rolling element"],
]);
const WORST_FIRST = ["damage", "warning", "unknown", "stopped", "ok"];

let status = null;
let askedAt = null;

// A phone's steady clock stands still while it sleeps, and its wall clock can be set back.
const now = () => [Date.now(), performance.now()];
const msSince = (then) => Math.max(...now().map((ms, i) => ms - then[i]));

const present = (children) => children.flat().filter(Boolean);
const isAlarm = (state) => state === "warning" || state === "damage";
const parts = (faults) => faults.map((fault) => PARTS.get(fault) ?? fault).join(", ");
const signed = (value) => (value < 0 ? "" : "+") + value.toFixed(1);
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

function html(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...present(children));
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return html("dl", "", known.flatMap(([name, value]) => [html("dt", "", name), html("dd", "", value)]));
}

// Points and marks are [x, dB]; a mark has a label too.
function chart(title, points, { ends, leastDb, marks = [] }) {
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const levels = [...points, ...marks].map(([, db]) => db);
  const low = Math.floor(Math.min(0, ...levels) / 2) * 2;
  const high = Math.ceil(Math.max(leastDb, ...levels) / 2) * 2;
  const x = (at) => 24 + (310 * (at - first)) / (last - first || 1);
  const y = (db) => 100 - (82 * (db - low)) / (high - low);
  const text = (left, top, anchor, words, name = "") =>
    svg("text", { x: left, y: top, "text-anchor": anchor, class: name }, String(words));
  return [
    html("h3", "", title),
    svg(
      "svg",
      { viewBox: "0 0 340 118", role: "img", "aria-label": title },
      [low, (low + high) / 2, high].flatMap((db) => [
        svg("line", { x1: 24, x2: 334, y1: y(db), y2: y(db) }),
        text(20, y(db) + 3, "end", db),
      ]),
      svg("polyline", { points: points.map(([at, db]) => `${x(at)},${y(db)}`).join(" ") }),
      marks.flatMap(([at, db, label]) => [
        svg("circle", { cx: x(at), cy: y(db), r: 3 }),
        text(x(at), y(db) - 6, "middle", label, "mark"),
      ]),
      text(24, 114, "start", ends[0]),
      text(334, 114, "end", ends[1]),
    ),
  ];
}

function spectrumChart({ spectrum, lines }) {
  if (!spectrum) return null;
  const { step_hz, db } = spectrum;
  return chart(
    "Envelope spectrum, dB over the noise",
    db.map((level, i) => [(i + 0.5) * step_hz, Math.max(level, 0)]),
    {
      ends: ["0 Hz", `${Math.round(db.length * step_hz)} Hz`],
      leastDb: 20,
      marks: lines.map((line) => [line.found_hz, line.db, `${line.harmonic}×`]),
    },
  );
}

function trendChart({ trend, window: heard }) {
  const { points } = trend;
  if (points.length < 2) {
    const lacking = heard.health_db === null ? "a baseline, from listenstick learn" : "more time";
    return html("p", "quiet", `The trend needs ${lacking}.`);
  }
  return chart(
    "Trend, dB over the baseline",
    points.map(([time, db]) => [Date.parse(time), db]),
    { ends: [when(points[0][0]), when(points.at(-1)[0])], leastDb: 6 },
  );
}

function bearingCard(bearing, state, silentS, stale) {
  const { trend, direction, window: heard } = bearing;
  const believed = !stale || isAlarm(state);
  const faults = believed && bearing.faults.length ? `: ${parts(bearing.faults)}` : "";
  const age = bearing.age_s === null ? "Not measured yet" : `Measured ${duration(bearing.age_s + silentS)} ago`;
  const handling = ["acknowledged", "latched", "shelved"].filter((flag) => bearing[flag]);
  const slope = trend.span_s >= 86400 && trend.slope_db_per_day !== null;
  const heading = html(
    "header",
    "",
    html("h2", "", bearing.bearing),
    html("p", "state", state.toUpperCase() + faults),
    html("p", "age", age),
  );
  if (!believed) return html("article", state, heading, html("p", "", `It was “${bearing.state}” when last heard from.`));
  return html(
    "article",
    state,
    heading,
    bearing.advice && html("p", "advice", bearing.advice),
    html("p", "", bearing.reason),
    isAlarm(state) && !isAlarm(heard.state) && html("p", "quiet", `Latest: ${heard.reason}`),
    facts([
      ["Since", bearing.since && when(bearing.since)],
      ["Alarm", handling.join(", ")],
      ["Speed", heard.rpm && `${Math.round(heard.rpm)} rpm`],
      ["Direction", direction && `azimuth ${Math.round(direction.azimuth_deg)}° ± ${Math.ceil(direction.uncertainty_deg)}°`],
      ["Health index", heard.health_db !== null && `${signed(heard.health_db)} dB`],
      ["Slope", slope && `${signed(trend.slope_db_per_day)} dB a day`],
      ["Changed", trend.changes.join("; ")],
    ]),
    spectrumChart(bearing),
    trendChart(bearing),
  );
}

function alarmList(alarms) {
  const items = [...alarms].reverse().map((event) => {
    const about = [when(event.time) + (event.clock_set ? "" : " (clock not set)"), event.bearing, event.kind];
    return html("li", "", html("small", "", about.join(" · ")), event.text);
  });
  return [html("h2", "", "Recent alarms"), items.length ? html("ul", "", items) : html("p", "quiet", "None.")];
}

function instrumentPanel(instrument, stale) {
  const { problems, history_bytes } = instrument;
  if (stale) return [html("h2", "", "The instrument: no contact")];
  const word = !instrument.running ? "not running" : instrument.ok && !problems.length ? "working" : "needs attention";
  return [
    html("h2", "", `The instrument: ${word}`),
    html("p", "quiet", "This is the monitor's own health, not that of any bearing."),
    html("ul", "", problems.map((problem) => html("li", "advice", problem))),
    facts([
      ...instrument.arrays.map((array) => ["Input", `${array.name}: ${array.hearing ? "hearing" : "no sound"}`]),
      ["Sound lost", duration(instrument.dropped_s)],
      ["Running for", instrument.running && duration(instrument.uptime_s)],
      ["Model", instrument.model],
      ["History", history_bytes === null ? "not kept" : `${(history_bytes / 1e6).toFixed(1)} MB`],
      ["Clock", instrument.clock_set ? "set" : "not set by a time server"],
    ]),
  ];
}

function fill(id, children) {
  const node = document.getElementById(id);
  node.replaceChildren(...children);
  node.hidden = !children.length;
}

function draw() {
  if (!status) return;
  const silentS = msSince(askedAt) / 1000;
  // A hidden page is drawn as stale, since its last picture is what a waking phone shows first.
  const stale = document.hidden || silentS > STALE_MS / 1000;
  const shown = (bearing) => (stale && !isAlarm(bearing.state) ? "unknown" : bearing.state);
  const rank = (bearing) => WORST_FIRST.indexOf(shown(bearing));
  const bearings = [...status.bearings].sort((a, b) => rank(a) - rank(b));
  const machine = status.machine ?? "listenstick";
  document.title = stale ? machine : `${machine}: ${shown(bearings[0])}`;
  fill("machine", [machine]);
  fill("contact", present([
    status.instrument.replay && "This is a replay of recordings, and not the machine now. ",
    stale && `No word from the monitor for ${duration(silentS)}. Nothing here is current.`,
  ]));
  fill("bearings", bearings.map((bearing) => bearingCard(bearing, shown(bearing), silentS, stale)));
  fill("alarms", alarmList(status.alarms));
  fill("instrument", instrumentPanel(status.instrument, stale));
}

async function poll() {
  if (document.hidden) return;
  const asked = now();
  const request = new AbortController();
  setTimeout(() => request.abort(), STALE_MS);
  try {
    const response = await fetch("status.json", { signal: request.signal });
    const answer = response.ok && (await response.json());
    if (answer && (!askedAt || asked[1] > askedAt[1])) [status, askedAt] = [answer, asked];
  } catch {
    // The age of the last answer tells the reader.
  }
}

function refresh() {
  draw();
  poll().then(draw);
}

document.addEventListener("visibilitychange", refresh);
setInterval(refresh, POLL_MS);
refresh();
