// The envelope spectrum and the spectrum, with their cursors, and the waterfall of either.

import { html, present, svg } from "./dom.js";
import { chart, choice, clamp, DAY, decoded, dot, extent, figures, HOUR, inView, label, pushButton, ROW_PX, takeName, toneOf, upright, written, Zoom } from "./plot.js";

const STEP_DB = 0.1; // as in traces.py
const [HARMONICS, SIDES] = [10, 3]; // that a cursor shows
const LEAST_TOP_DB = 20; // of an envelope spectrum, so that noise looks as small as it is
const DEEPEST_DB = 90; // under a spectrum's highest line
const WEEK_S = 7 * 86400;
const COLUMN_PX = 1.5;
const FINGER_DB = 15;
const SLIP = 0.015; // the share by which a part's lines may stand off theory
const CLOSEST_PX = 3; // ticks any closer would be a smear
// Each part has its own shape as well as its own colour, for a grey printer.
const SHAPES = new Map([
  ["outer", "M-3.2,0a3.2,3.2 0 1 0 6.4,0a3.2,3.2 0 1 0-6.4,0"],
  ["inner", "M-3,-3h6v6h-6z"],
  ["ball", "M0,-4l4.2,8h-8.4z"],
  ["cage", "M0,-4.2l4.2,4.2l-4.2,4.2l-4.2,-4.2z"],
]);
const OTHER_SHAPE = "M0,4l4.2,-8h-8.4z";
const TITLES = { envelope: "Envelope spectrum", spectrum: "Spectrum" };

const shape = (part, x, y, name) => svg("path", { d: SHAPES.get(part) ?? OTHER_SHAPE, transform: `translate(${x} ${y})`, class: `${name} ${toneOf(part)}` });
const counting = (count) => Array.from({ length: count }, (_, i) => i + 1);

// A take's curve, stretched so that its orders line up with those of the take that is shown.
function curveOf(shown, take, kind) {
  const curve = take?.[kind];
  // Levels in different units cannot share an axis. Heights over the noise can.
  if (!curve || (kind === "spectrum" && shown.take.spectrum && take.unit !== shown.take.unit)) return null;
  curve.db ??= decoded(curve.tenths, STEP_DB);
  const stretch = shown.inOrders && take.shaft_hz ? shown.take.shaft_hz / take.shaft_hz : 1;
  return { db: curve.db, step: curve.bin_hz * stretch };
}

// The tallest bin within reach. One at the edge of it must be taller by `pullDb` to be preferred.
function tallest({ db, step }, hz, reachHz = step, pullDb = 0) {
  const [middle, reach] = [Math.round(hz / step), Math.round(reachHz / step)];
  const worth = (i) => db[i] - pullDb * ((i - middle) / (reach || 1)) ** 2;
  let bin = null;
  for (let i = Math.max(middle - reach, 0); i <= Math.min(middle + reach, db.length - 1); i++) {
    if (db[i] !== null && (bin === null || worth(i) > worth(bin))) bin = i;
  }
  return bin === null ? null : { bin, hz: bin * step, db: db[bin] };
}

// Where bins crowd, only the tallest in each column is drawn, so that one curve cannot hide another.
// The bins that are `kept` are drawn in any case, since a mark stands on each.
function peaksInView({ db, step }, view, widthPx, kept = []) {
  const { x, y } = inView(db, step, view);
  const [size, first] = [Math.max(Math.floor((COLUMN_PX * x.length) / widthPx), 1), Math.round(x[0] / step)];
  const drawn = new Set(kept.map((bin) => bin - first).filter((i) => i in x));
  for (let start = 0; start < x.length; start += size) {
    const column = y.slice(start, start + size);
    drawn.add(start + Math.max(column.indexOf(extent(column)[1]), 0));
  }
  const places = [...drawn].sort((a, b) => a - b);
  return { x: places.map((i) => x[i]), y: places.map((i) => y[i]) };
}

// Between bins, by a parabola through the peak, so that its tenth harmonic is still in place.
function peakHz(curve, hz, reachHz, pullDb = FINGER_DB) {
  const near = tallest(curve, hz, reachHz, pullDb);
  const { bin } = near ? tallest(curve, near.hz, Math.min(reachHz, curve.step)) : { bin: curve.db.length - 1 };
  const [before, top, after] = [-1, 0, 1].map((off) => curve.db[bin + off]);
  const isPeak = top >= before && top >= after && before + after < 2 * top;
  return (bin + (isPeak ? (before - after) / (2 * (before - 2 * top + after)) : 0)) * curve.step;
}

function rateRows(take, [low, high], x, edges) {
  return take.rates.map(({ part, short, hz }, row) => {
    const top = 2 + row * ROW_PX;
    const first = Math.max(Math.ceil(low / hz), 1);
    const count = x(hz) - x(0) < CLOSEST_PX ? 0 : Math.max(Math.floor(high / hz) - first + 1, 0);
    const ticks = counting(count).map((n) => upright(x((first + n - 1) * hz), top + 2, top + ROW_PX - 2, "tick"));
    return svg("g", { class: `rate ${toneOf(part)}` }, label(edges.left - 4, top + 10, "end", short), ticks);
  });
}

function markNodes(take, curve, within, x, y) {
  const labelled = [];
  const hasRoom = (at) => labelled.every(([left, top]) => Math.abs(left - at[0]) > 14 || Math.abs(top - at[1]) > 10) && labelled.push(at);
  return take.families.map(({ part, marks }) =>
    marks.filter(({ bin }) => within(bin * curve.step)).map(({ bin, harmonic }) => {
      const at = [x(bin * curve.step), y(curve.db[bin])];
      return [shape(part, ...at, harmonic ? "mark" : "mark sideband"), harmonic && hasRoom(at) && label(at[0], at[1] - 7, "middle", `${harmonic}×`, `number ${toneOf(part)}`)];
    }),
  );
}

function bandNodes(take, [low, high], x, edges) {
  const span = (band) => band.map((hz) => x(clamp(hz, low, high)));
  const strip = (band, y, height, name) => span(band)[1] > span(band)[0] + 2 && svg("rect", { x: span(band)[0] + 1, width: span(band)[1] - span(band)[0] - 2, y, height, class: name });
  return [
    take.sound?.band_hz && strip(take.sound.band_hz, edges.top, edges.bottom - edges.top, "ringing"),
    take.bands_hz.map((band) => strip(band, 5, ROW_PX - 6, "band")),
    take.bands_hz.length && label(edges.left - 4, 12, "end", "bands"),
  ];
}

function legendOf(shown, kind, overlaid) {
  const { take, other } = shown;
  const sample = (...nodes) => svg("svg", { viewBox: "-6 -6 12 12" }, nodes);
  const families = kind === "envelope" ? take.families : [];
  return present([
    families.map(({ part, text }) => html("span", "family", sample(shape(part, 0, 0, "")), text)),
    families.some(({ marks }) => marks.some((mark) => !mark.harmonic)) && html("span", "", sample(shape(families[0].part, 0, 0, "sideband")), "sidebands"),
    overlaid && html("span", "", sample(svg("line", { x1: -6, x2: 6, class: "then" })), takeName(other, shown.zone)),
    !overlaid && other?.[kind] && html("span", "", "The take to compare with is in another unit."),
  ]);
}

export function spectrumPanel(shown, kind, changed) {
  const cursor = { mode: "harmonics", hz: null, spacingHz: null };
  const zoom = new Zoom(changed);
  const curve = () => curveOf(shown, shown.take, kind);
  const placingSideband = () => cursor.mode === "sidebands" && cursor.hz !== null;

  const plot = chart(zoom, (hz, reachHz) => {
    // A sideband is lower than its carrier, to which the tap must not slide.
    const found = peakHz(curve(), hz, placingSideband() ? Math.min(reachHz, Math.abs(hz - cursor.hz) / 2) : reachHz);
    if (placingSideband()) cursor.spacingHz = Math.abs(found - cursor.hz) || null;
    else cursor.hz = found;
    changed();
  });
  const nudge = (bins) => () => {
    const { step, db } = curve();
    const moved = (hz) => clamp(Math.round(hz / step) + bins, 1, db.length - 1) * step;
    if (placingSideband()) cursor.spacingHz = moved(cursor.spacingHz ?? 0);
    else cursor.hz = moved(cursor.hz ?? (zoom.view[0] + zoom.view[1]) / 2);
    changed();
  };
  const modes = choice("Cursor", [["single", "Single"], ["harmonics", "Harmonics"], ["sidebands", "Sidebands"]], (mode) => {
    Object.assign(cursor, { mode, spacingHz: null });
    changed();
  });
  const [title, key, reading, rates, caption] = [html("h3", ""), html("p", "key"), html("div", "reading"), html("div", "rates"), html("figcaption", "")];
  const runnerUp = html("p", "runner-up");
  reading.role = "status";
  const tools = html("div", "tools", modes, pushButton("◂", nudge(-1), "One line down"), pushButton("▸", nudge(1), "One line up"), zoom.buttons(() => cursor.hz));
  const node = html("figure", kind, title, plot.node, key, !shown.brief && tools, reading, !shown.brief && rates, caption, runnerUp);

  // Each line of the cursor, with its name.
  function cursorLines() {
    const { mode, hz, spacingHz } = cursor;
    if (hz === null) return [];
    if (mode === "harmonics") return counting(HARMONICS).map((n) => [`${n}×`, n * hz]);
    const sides = mode === "sidebands" && spacingHz ? counting(SIDES).flatMap((n) => [[`−${n}`, hz - n * spacingHz], [`+${n}`, hz + n * spacingHz]]) : [];
    return [["centre", hz], ...sides.filter(([, at]) => at > 0).sort((a, b) => a[1] - b[1])];
  }

  const hertz = (hz) => `${hz.toFixed(2)} Hz${shown.take.shaft_hz ? `, ${(hz / shown.take.shaft_hz).toFixed(3)} orders` : ""}`;
  const level = (db) => `${db.toFixed(1)} dB${kind === "spectrum" ? ` (${`${figures(10 ** (db / 20), 3)} ${shown.take.unit}`.trim()} RMS)` : ""}`;

  function readingOf([first, ...others], then) {
    if (!first) return shown.brief ? [] : [html("p", "hint", "Tap a line to read it. Drag across, or pinch, to zoom.")];
    const before = then && tallest(then, first.at);
    const spacing = cursor.spacingHz ? `Spacing ${hertz(cursor.spacingHz)}` : "Now tap a sideband.";
    return present([
      html("p", "centre", `${hertz(first.at)}: ${level(first.db)}`, before && `; ${before.db.toFixed(1)} dB then`),
      cursor.near?.hz === cursor.hz && html("p", "", cursor.near.text),
      cursor.mode === "sidebands" && html("p", "spacing", spacing),
      !shown.brief && html("p", "lines", others.map(({ name, at, db }) => html("span", "", html("b", "", name), ` ${at.toFixed(1)} Hz, ${db.toFixed(1)} dB`))),
    ]);
  }

  function rateButton({ text, hz }) {
    return pushButton(`${text} ${hz.toFixed(1)} Hz`, () => {
      const found = peakHz(curve(), hz, SLIP * hz, 0);
      const off = `${Math.abs(100 * (found / hz - 1)).toFixed(1)}% ${found < hz ? "under" : "over"}`;
      Object.assign(cursor, { mode: "harmonics", hz: found, spacingHz: null, near: { hz: found, text: `${text}: the tallest line near it, ${off} theory.` } });
      if (hz < zoom.view[0] || hz > zoom.view[1]) zoom.show(0, 3.5 * hz);
      else changed();
    });
  }

  function draw() {
    const { take } = shown;
    const [now, then] = [curve(), curveOf(shown, shown.other, kind)];
    node.hidden = !now;
    if (!now) return;
    const isEnvelope = kind === "envelope";
    zoom.whole = [0, (now.db.length - 1) * now.step];
    zoom.first = isEnvelope && take.top_hz ? [0, Math.min(take.top_hz, zoom.whole[1])] : null;
    const { view } = zoom;
    const within = (hz) => hz >= view[0] && hz <= view[1];
    // The cursor reads its own bin. Its other lines are worked out from it, and may be one off.
    const lines = present(cursorLines().map(([name, at], i) => {
      const found = tallest(now, at, i ? now.step : 0);
      return found && { name, at, ...found };
    }));
    const marked = [...lines, ...(isEnvelope ? take.families.flatMap(({ marks }) => marks) : [])].map(({ bin }) => bin);
    const curves = present([
      then && { ...peaksInView(then, view, node.clientWidth), tone: "then" },
      { ...peaksInView(now, view, node.clientWidth, marked), tone: "trace" },
    ]);
    const [lowest, highest] = extent(curves.flatMap(({ y }) => y));
    title.textContent = `${TITLES[kind]}, dB ${isEnvelope ? "over the noise" : `over 1 ${take.unit || "unit of the samples"}`}`;
    plot.draw({
      title: TITLES[kind],
      height: shown.brief ? 130 : 190,
      rows: isEnvelope ? take.rates.length : 1,
      range: isEnvelope ? [0, Math.max(1.15 * highest, LEAST_TOP_DB)] : [Math.max(lowest, highest - DEEPEST_DB) - 1, highest + 5],
      curves,
      ...frequencyAxis(shown),
      annotate: (x, y, edges) => [
        isEnvelope ? rateRows(take, view, x, edges) : bandNodes(take, view, x, edges),
        lines.filter(({ at }) => within(at)).map(({ at, hz, db }) => [upright(x(at), 2, edges.bottom, at === cursor.hz ? "cursor" : "cursor faint"), dot(x(hz), y(db), "read")]),
        isEnvelope && markNodes(take, now, within, x, y),
        label(2, edges.bottom + 15, "start", shown.inOrders ? "orders" : "Hz"),
      ],
    });
    modes.value = cursor.mode;
    key.replaceChildren(...legendOf(shown, kind, then));
    reading.replaceChildren(...readingOf(lines, then));
    rates.replaceChildren(...(isEnvelope ? take.rates.map(rateButton) : []));
    const bands = take.bands_hz.length && "The bars above are the bands whose envelopes were taken.";
    const sentences = isEnvelope ? [take.speed] : [bands, take.sound?.band_hz && "Impacts stand out most in the shaded band."];
    runnerUp.textContent = (isEnvelope && !shown.brief && take.runner_up) || "";
    caption.textContent = present(shown.brief ? [take.label] : sentences).join(" ");
  }

  return { node, draw, zoom, cursor };
}

function frequencyAxis({ inOrders, take }) {
  return { unit: inOrders ? take.shaft_hz : 1, xAxis: { values: (_, ticks) => ticks.map((tick) => figures(tick, 7)) } };
}

// It shares the zoom and the cursor of the spectrum whose kind it shows.
export function waterfallPanel(shown, panels, changed) {
  const plots = Object.fromEntries(Object.entries(panels).map(([kind, { zoom, cursor }]) => {
    const place = (hz, reachHz) => {
      const curve = curveOf(shown, shown.take, kind);
      Object.assign(cursor, { hz: curve ? peakHz(curve, hz, reachHz) : hz, spacingHz: null });
      changed();
    };
    return [kind, chart(zoom, place)];
  }));
  const kinds = choice("Waterfall of", Object.entries(TITLES), changed);
  const caption = html("figcaption", "", "The oldest is at the back, and all have one scale. It follows its spectrum's zoom, and gives each one's level at the cursor.");
  const node = html("figure", "waterfall", html("h3", "", "Waterfall"), Object.values(plots).map((plot) => plot.node), html("div", "tools", kinds), caption);

  function draw() {
    const takes = shown.takes.filter((take) => !take.stored && curveOf(shown, take, kinds.value));
    node.hidden = shown.takes.filter((take) => !take.stored && (take.envelope || take.spectrum)).length < 2;
    if (node.hidden) return;
    for (const [kind, plot] of Object.entries(plots)) plot.node.hidden = kind !== kinds.value || !takes.length;
    if (!takes.length) return;
    const { zoom, cursor } = panels[kinds.value];
    const wholes = takes.map((take) => curveOf(shown, take, kinds.value));
    if (!shown.take[kinds.value]) zoom.whole = [0, (wholes[0].db.length - 1) * wholes[0].step];
    const parts = wholes.map((curve) => peaksInView(curve, zoom.view, node.clientWidth));
    // The usual level is the floor, so that lines stand out of it.
    const levels = parts.flatMap(({ y }) => y).sort((a, b) => a - b);
    const floorDb = levels[Math.floor(levels.length / 4)];
    const topDb = Math.max(levels.at(-1), floorDb + LEAST_TOP_DB);
    const [rowPx, tallPx] = [clamp(300 / takes.length, 11, 30), 70];
    const foot = (i) => (takes.length - 1 - i) * rowPx;
    const height = foot(0) + tallPx;
    const [first, last] = extent(takes.map((take) => take.time));
    const form = last - first < WEEK_S ? { ...DAY, ...HOUR } : { ...DAY, year: "2-digit" };
    const when = (take) => (take.time ? written(take.time, shown.zone, form) : take.label);
    plots[kinds.value].draw({
      title: "Waterfall",
      height: height + 26,
      range: [0, height],
      ...frequencyAxis(shown),
      yAxis: { values: () => [], grid: { show: false }, size: form.hour ? 76 : 58 },
      rightPx: cursor.hz ? 50 : 14,
      curves: parts.map(({ x, y }, i) => ({
        x,
        y: y.map((db) => foot(i) + (tallPx * Math.max(db - floorDb, 0)) / (topDb - floorDb)),
        floor: foot(i),
        tone: takes[i] === shown.take ? "inner" : "trace",
      })),
      annotate: (x, y, edges) => [
        cursor.hz >= zoom.view[0] && cursor.hz <= zoom.view[1] && cursor.hz && upright(x(cursor.hz), edges.top, edges.bottom, "cursor"),
        takes.map((take, i) => {
          const found = cursor.hz && tallest(wholes[i], cursor.hz);
          return [label(2, y(foot(i)), "start", when(take), "when"), found && label(edges.right + 48, y(foot(i)), "end", `${found.db.toFixed(1)} dB`, "level")];
        }),
      ],
    });
  }

  return { node, draw };
}
