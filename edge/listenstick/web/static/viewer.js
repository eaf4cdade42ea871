// The viewer of a bearing's evidence, on the device's page, the plant's page and in reports.
// viewer.py makes its record.

import { html } from "./dom.js";
import { choice, takeName } from "./plot.js";
import { spectrumPanel, waterfallPanel } from "./spectra.js";
import { trendPanel } from "./trend.js";
import { waveformPanel } from "./waveform.js";

const AT_ONCE = 3; // a plant's report has hundreds, and the rest are drawn as they come into sight
const PAPER_PX = 700;

function pickers(shown, changed) {
  const takes = shown.takes.map((take, i) => [i, takeName(take, shown.zone)]);
  const pick = (name, options, value, act) => {
    const select = choice(name, options, (chosen) => {
      act(chosen);
      changed();
    });
    return options.length > 1 && html("label", "", name, Object.assign(select, { value }));
  };
  const own = takes.filter(([i]) => !shown.takes[i].stored);
  return html(
    "div",
    "pickers",
    own.length === 1 && html("p", "named", own[0][1]),
    pick("Show", own.reverse(), shown.shown, (i) => { shown.shown = +i; }),
    takes.length > 1 && pick("Compare with", [[-1, "Nothing"], ...takes.reverse()], shown.compared, (i) => { shown.compared = +i; }),
    shown.takes.some((take) => take.shaft_hz) && pick("Axis", [["hz", "Hertz"], ["orders", "Orders"]], "hz", (axis) => { shown.axis = axis; }),
  );
}

// A take's sound may be given as the address at which to fetch it.
async function fetchSound(take, changed) {
  const address = take.sound;
  take.sound = null;
  const response = await fetch(address).catch(() => null);
  take.sound = response?.ok ? await response.json() : null;
  changed();
}

function build(node, record) {
  const shown = { ...record, axis: "hz", brief: "brief" in node.dataset };
  const [envelope, spectrum] = ["envelope", "spectrum"].map((kind) => spectrumPanel(shown, kind, draw));
  const bandInView = () => (String(spectrum.zoom.view) === String(spectrum.zoom.whole) ? null : spectrum.zoom.view);
  const trend = trendPanel(shown, draw);
  const panels = shown.brief ? [envelope] : [envelope, spectrum, waveformPanel(shown, bandInView, draw), waterfallPanel(shown, { envelope, spectrum }, draw)];
  const nodes = panels.map((panel) => panel.node);
  node.replaceChildren(...(shown.brief ? [] : [pickers(shown, draw)]), ...nodes, trend.node);
  let width = node.clientWidth;

  function draw() {
    width = node.clientWidth;
    shown.take = shown.takes[shown.shown] ?? {};
    shown.other = shown.compared === shown.shown ? null : shown.takes[shown.compared];
    shown.inOrders = shown.axis === "orders" && Boolean(shown.take.shaft_hz);
    if (typeof shown.take.sound === "string") fetchSound(shown.take, draw);
    for (const panel of [...panels, trend]) panel.draw();
  }

  new ResizeObserver(() => node.clientWidth && node.clientWidth !== width && requestAnimationFrame(draw)).observe(node);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => node.isConnected && draw());
  return (fresh) => {
    Object.assign(shown, fresh);
    draw();
  };
}

// Given a newer record, a viewer keeps its zoom and its cursors.
export function show(node, record) {
  node.update ??= build(node, record);
  node.update(record);
}

const embedded = [...document.querySelectorAll(".viewer:has(> script)")];
const mount = (node) => node.update || show(node, JSON.parse(node.querySelector("script").textContent));
const inSight = new IntersectionObserver((entries) => {
  for (const { isIntersecting, target } of entries) if (isIntersecting) mount(target);
}, { rootMargin: "100% 0px" });
for (const [number, node] of embedded.entries()) {
  if (number < AT_ONCE) mount(node);
  else inSight.observe(node);
}

// Paper is about this wide, whatever the screen was.
addEventListener("beforeprint", () => {
  for (const node of embedded) {
    node.style.width = `${PAPER_PX}px`;
    if (node.update) node.update({});
    else mount(node);
    node.style.width = "";
  }
});
addEventListener("afterprint", () => {
  for (const node of embedded) node.update({});
});
document.querySelector("[data-print]")?.addEventListener("click", () => print());
