// A bearing's state and levels over time.

import { html, present, svg } from "./dom.js";
import { chart, DAY, dated, dot, extent, figures, HOUR, label, ROW_PX, toneOf, upright, written, Zoom } from "./plot.js";

const MOST_DOTS = 60;
const DAY_S = 86400;
// As a share of a row, so that a grey printer tells the states apart too.
const BAR_HEIGHTS = { damage: 1, warning: 0.7 };
const DASHES = [undefined, [6, 3], [2, 2], [8, 2, 2, 2]];

// How times are ticked and written: as dates, as seconds of a recording, or as visits' numbers.
function timeAxis({ counts }, zone) {
  if (counts) {
    const write = (at) => (counts === "visits" ? `no. ${at}` : `${figures(at, 6)} s`);
    const incrs = counts === "visits" ? { incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000] } : {};
    return { write, xAxis: { values: (_, ticks) => ticks.map(write), ...incrs } };
  }
  const formFor = (at, stepS) => {
    if (stepS >= 28 * DAY_S) return { month: "short", year: "numeric" };
    if (stepS < 60) return { ...HOUR, second: "2-digit" };
    return stepS >= DAY_S || written(at, zone, HOUR) === "00:00" ? DAY : HOUR;
  };
  return {
    write: (at) => dated(at, zone),
    clock: (at) => (zone ? globalThis.uPlot.tzDate(new Date(1000 * at), zone) : new Date(1000 * at)),
    xAxis: { space: 65, values: (_, ticks, _axis, _space, stepS) => ticks.map((at) => written(at, zone, formFor(at, stepS))) },
  };
}

function rangeOf({ curves, around, least_span }) {
  const [low, high] = extent([...curves.flatMap((curve) => curve.values), around]);
  const spare = Math.max(least_span - (high - low), 0);
  const [below, above] = around === null ? [spare / 2, spare / 2] : [0, spare];
  const margin = 0.06 * (high - low + spare);
  return [low - below - margin, high + above + margin];
}

function stateBar({ bars, marks }, [low, high], x, edges) {
  const top = 2 + ROW_PX * Math.min(marks.length, 2);
  const shownMarks = marks.filter(([at]) => at >= low && at <= high);
  return [
    bars.filter(([, from, to]) => to >= low && from <= high).map(([state, from, to]) => {
      const height = ROW_PX * (BAR_HEIGHTS[state] ?? 0.4);
      // An alarm of a minute must still show in a year.
      const width = Math.max(x(Math.min(to, high)) - x(Math.max(from, low)), state in BAR_HEIGHTS ? 3 : 0.5);
      return svg("rect", { x: Math.min(x(Math.max(from, low)), edges.right - width), width, y: top + ROW_PX - height, height, class: `bar is-${state}` });
    }),
    shownMarks.slice(-2).map(([at, words], row) => {
      const onLeft = x(at) < (edges.left + edges.right) / 2;
      return label(x(at) + (onLeft ? 3 : -3), 11 + row * ROW_PX, onLeft ? "start" : "end", words, "number event");
    }),
  ];
}

export function trendPanel(shown, changed) {
  const zoom = new Zoom(changed);
  let cursor = null;
  const tapped = (time) => {
    const times = shown.trend.plots.flatMap(({ curves }) => curves.flatMap((curve) => curve.times.filter((_, i) => curve.values[i] !== null)));
    cursor = times.reduce((best, at) => (best === null || Math.abs(at - time) < Math.abs(best - time) ? at : best), null);
    changed();
  };
  const [key, parts, reading, caption] = [html("p", "key"), html("div", ""), html("p", "reading"), html("figcaption", "")];
  const node = html("figure", "trend", html("h3", "", "Trend"), key, parts, !shown.brief && html("div", "tools", zoom.buttons(() => cursor)), reading, caption);
  const charts = [];

  function drawPlot(plot, number, axis) {
    if (!charts[number]) {
      charts[number] = { heading: html("p", "key"), ...chart(zoom, tapped) };
      parts.append(html("div", "", charts[number].heading, charts[number].node));
    }
    const { trend } = shown;
    const within = (at) => at >= zoom.view[0] && at <= zoom.view[1];
    const curves = plot.curves.map(({ part, name, times, values }, i) => ({ name, x: times, y: values, tone: toneOf(part), dash: DASHES[i], thickness: 1.5 }));
    const sample = ({ tone, dash }) => svg("svg", { viewBox: "0 -6 12 12" }, svg("line", { x2: 12, class: `sample ${tone}`, "stroke-dasharray": dash ?? "none" }));
    charts[number].heading.replaceChildren(html("b", "", plot.title), ...present(curves.map((curve) => curve.name && html("span", "", sample(curve), curve.name))));
    const dots = ({ x: times, y: values, tone }, x, y) => times.map((at, i) => {
      const alone = (values[i - 1] ?? null) === null && (values[i + 1] ?? null) === null;
      return values[i] !== null && within(at) && (alone || at === cursor || times.length <= MOST_DOTS) && dot(x(at), y(values[i]), `point ${tone}`);
    });
    charts[number].draw({
      title: plot.title,
      height: 105,
      rows: number || !trend.bars.length ? 0 : 1 + Math.min(trend.marks.length, 2),
      range: rangeOf(plot),
      curves,
      ...axis,
      annotate: (x, y, edges) => [
        !number && stateBar(trend, zoom.view, x, edges),
        trend.marks.map(([at]) => within(at) && upright(x(at), 2, edges.bottom, "event")),
        plot.threshold !== null && svg("line", { x1: edges.left, x2: edges.right, y1: y(plot.threshold), y2: y(plot.threshold), class: "cursor faint" }),
        cursor !== null && within(cursor) && upright(x(cursor), edges.top, edges.bottom, "cursor"),
        curves.map((curve) => dots(curve, x, y)),
      ],
    });
  }

  function readingAt(write) {
    const { plots, bars } = shown.trend;
    const values = plots.flatMap(({ title, curves }) => curves.map(({ name, times, values: all }) => {
      const value = all[times.indexOf(cursor)] ?? null;
      return value !== null && `${name || title}: ${figures(value, 3)}`;
    }));
    const state = bars.findLast(([, from, to]) => from <= cursor && cursor < to)?.[0];
    return present([write(cursor), state, values]).join("; ");
  }

  function draw() {
    const { trend } = shown;
    node.hidden = !trend;
    if (!trend) return;
    zoom.whole = trend.span;
    const axis = timeAxis(trend, shown.zone);
    for (const extra of charts.splice(trend.plots.length)) extra.node.parentNode.remove();
    for (const [number, plot] of trend.plots.entries()) drawPlot(plot, number, axis);
    const swatch = (state) => svg("svg", { viewBox: "0 0 1 1" }, svg("rect", { width: 1, height: 1, class: `bar is-${state}` }));
    key.replaceChildren(...[...new Set(trend.bars.map(([state]) => state))].map((state) => html("span", "", swatch(state), state)));
    reading.textContent = cursor === null ? "" : readingAt(axis.write);
    caption.textContent = trend.caption;
  }

  return { node, draw };
}
