// Polls the status and draws it.

import { buttons } from "./commands.js";
import { msSince, now } from "./clock.js";
import { html, keyed, patch, present } from "./dom.js";
import { show } from "./viewer.js";
import { duration, headline, isAlarm, named, signed, when } from "./words.js";

const POLL_MS = 2000;
const STALE_MS = 7000; // from the asking, so that a late answer is not taken for a fresh one
const WORST_FIRST = ["damage", "warning", "unknown", "stopped", "ok"];

let status = null;
let askedAt = null;

function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return html("dl", "", known.map(([name, value]) => [keyed(name, html("dt", "", name)), keyed(name, html("dd", "", value))]));
}

function spectrumAge({ spectrum }, silentS) {
  // A Pi with no time server does not know how long it was switched off.
  const unsure = spectrum.of === "raising" && !status.instrument.clock_set;
  return `${unsure ? "at least " : ""}${duration(spectrum.age_s + silentS)} ago`;
}

function spectrumCaption(bearing, silentS) {
  const [{ spectrum, state, window: heard }, ago] = [bearing, spectrumAge(bearing, silentS)];
  if (spectrum.of === "raising") return `As it was when the alarm was raised, ${ago}.`;
  if (spectrum.of === "alarm") return `As it was when the fault was last heard, ${ago}.`;
  const lost = isAlarm(state) && !isAlarm(heard.state);
  return `The latest sound, ${ago}.${lost ? " The spectrum of the alarm is no longer kept." : ""}`;
}

// Under an alarm, a fresh measurement must not be taken for fresh evidence of the fault.
function ageLine(bearing, silentS) {
  const { age_s, state, window: heard, spectrum } = bearing;
  if (!isAlarm(state) || isAlarm(heard.state)) return age_s === null ? "Not measured yet" : `Measured ${duration(age_s + silentS)} ago`;
  const verb = { alarm: "Last heard", raising: "Raised" }[spectrum?.of];
  const lately = { ok: bearing.poorly_heard ? "too poorly heard to tell" : "not heard", stopped: "stopped" }[heard.state] ?? "not measured";
  return `${verb ? `${verb} ${spectrumAge(bearing, silentS)}` : "The alarm stands"}; ${lately} at present`;
}

function bearingCard(bearing, state, silentS, stale) {
  const { trend, direction, window: heard } = bearing;
  const believed = !stale || isAlarm(state);
  const handling = ["acknowledged", "latched"].filter((flag) => bearing[flag]);
  if (bearing.shelved) handling.push(bearing.shelved_until ? `shelved until ${when(bearing.shelved_until)}` : "shelved");
  const slope = trend.span_s >= 86400 && trend.slope_db_per_day !== null;
  const heading = html(
    "header",
    "",
    html("h2", "", bearing.bearing),
    html("p", "state", headline(state, believed ? named(bearing) : [])),
    html("p", "age", ageLine(bearing, silentS)),
  );
  if (!believed) return html("article", state, heading, html("p", "", `It was “${bearing.state}” when last heard from.`));
  const viewer = html("div", "viewer");
  Object.assign(viewer.dataset, { brief: "", bearing: bearing.bearing });
  return html(
    "article",
    state,
    heading,
    bearing.advice && html("p", "advice", bearing.advice),
    html("p", "reason", bearing.reason),
    isAlarm(state) && !isAlarm(heard.state) && html("p", "quiet", `Latest: ${heard.reason}`),
    !stale && buttons(bearing),
    facts([
      ["Since", bearing.since && when(bearing.since)],
      ["Urgency", bearing.urgency],
      ["Course", bearing.progress?.course],
      ["Alarm", handling.join(", ")],
      ["Speed", heard.rpm && `${Math.round(heard.rpm)} rpm`],
      ["Direction", direction && `azimuth ${Math.round(direction.azimuth_deg)}° ± ${Math.ceil(direction.uncertainty_deg)}°`],
      ["Baseline", bearing.baseline.text],
      ["Health index", heard.health_db !== null && `${signed(heard.health_db)} dB`],
      ["Velocity", heard.iso_zone && `${heard.velocity_mm_s.toPrecision(3)} mm/s RMS, ISO 20816-3 zone ${heard.iso_zone}`],
      ["Slope", slope && `${signed(trend.slope_db_per_day)} dB a day, typical of the last ${duration(trend.span_s)}`],
      ["Changed", trend.changes.join("; ")],
      ["Marked false", bearing.taught.map((each) => each.text).join("; ")],
    ]),
    viewer,
    !bearing.viewer.trend && html("p", "quiet", "The trend starts once the machine has been measured for a while."),
    html("p", "", Object.assign(html("a", "button", "Evidence: waveform, spectra, then and now"), { href: `evidence?${new URLSearchParams({ bearing: bearing.bearing })}` })),
  );
}

function alarmList(alarms) {
  const items = [...alarms].reverse().map((event) => {
    const time = when(event.time) + (event.clock_set ? "" : " (clock not set)");
    const about = [time, event.bearing, event.kind + (event.by ? ` by ${event.by}` : "")];
    // What the bearing showed afterwards. Only a card may be green, since only a card is current.
    const state = event.state && html("b", isAlarm(event.state) ? `badge ${event.state}` : "badge", headline(event.state, named(event)));
    return keyed(event.id, html("li", "", html("small", "", about.join(" · ")), state, state && " ", event.text));
  });
  return [html("h2", "", "Recent alarms"), items.length ? html("ul", "", items) : html("p", "quiet", "None.")];
}

function instrumentHealth({ instrument, bearings }, stale) {
  const { problems, history_bytes } = instrument;
  if (stale) return [html("h2", "", "The instrument: no contact")];
  const well = instrument.ok && !problems.length && instrument.arrays.every((array) => array.hearing);
  // A silent input is no problem of the monitor's until it has lasted, but nor is it work.
  const blind = bearings.some((bearing) => bearing.window.state === "unknown");
  const word = !instrument.running ? "not running" : !well ? "needs attention" : blind ? "cannot tell at present" : "working";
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
  patch(node, [...html("div", "", children).childNodes]);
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
  fill("bearings", bearings.map((bearing) => keyed(bearing.bearing, bearingCard(bearing, shown(bearing), silentS, stale))));
  for (const node of document.querySelectorAll(".viewer")) {
    const bearing = bearings.find((each) => each.bearing === node.dataset.bearing);
    for (const take of bearing.viewer.takes) take.label = spectrumCaption(bearing, silentS);
    show(node, bearing.viewer);
  }
  fill("alarms", alarmList(status.alarms));
  fill("instrument", instrumentHealth(status, stale));
}

async function poll() {
  if (document.hidden) return;
  const asked = now();
  const request = new AbortController();
  setTimeout(() => request.abort(), STALE_MS);
  try {
    const response = await fetch("page.json", { signal: request.signal });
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
