// Keeps the steps up to date, answers a bearing's number as it is typed, and draws the map.

import { html, patch, svg } from "./dom.js";
import { send } from "./forms.js";

const POLL_MS = 1000;
const TYPING_MS = 250;
const RIM = 100;

const at = (azimuthDeg, radius) => [Math.cos, (angle) => -Math.sin(angle)].map((f) => radius * f((azimuthDeg * Math.PI) / 180));

async function every(ms, job) {
  if (!document.hidden) await job();
  setTimeout(every, ms, ms, job);
}

async function showSteps() {
  const steps = await send("setup/steps");
  if (steps.error) {
    document.querySelector("#speed small").textContent = steps.error;
    return;
  }
  for (const [name, { done, text, share }] of Object.entries(steps)) {
    const step = document.getElementById(name);
    step.classList.toggle("done", done);
    step.querySelector(".badge").textContent = done ? "done" : "to do";
    step.querySelector("summary small").textContent = text;
    step.querySelector("progress")?.setAttribute("value", share ?? 1);
  }
}

function answerNumbers(form) {
  const input = form.elements.designation;
  let timer = null;
  async function lookUp() {
    const designation = input.value.trim();
    const answer = designation ? await send(`setup/catalogue?${new URLSearchParams({ designation })}`) : {};
    if (designation === input.value.trim()) form.querySelector(".catalogue").textContent = answer.text ?? answer.error ?? "";
  }
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(lookUp, TYPING_MS);
  });
  lookUp();
}

async function showField(sensor) {
  if (!sensor.closest("details").open) return;
  const { microphones = [], sources = [], error } = await send(`aim/field?${new URLSearchParams({ array: sensor.dataset.array })}`);
  const levels = microphones.map(({ check, outcome, text, dbfs }) => {
    const meter = html("meter", "");
    for (const [name, value] of Object.entries({ min: -90, max: 0, value: dbfs })) meter.setAttribute(name, value);
    return html("li", "", meter, html("small", outcome === "fail" ? "error" : "", `${check}: ${text}`));
  });
  patch(sensor.querySelector(".levels"), error ? [html("li", "error", error)] : levels);
  const spots = sources.map(({ azimuth_deg, elevation_deg, share }) => {
    // As from above: what lies in the board's plane is on the rim, and what faces it in the middle.
    const [cx, cy] = at(azimuth_deg, RIM * Math.cos(((elevation_deg ?? 0) * Math.PI) / 180));
    return svg("circle", { cx, cy, r: 5 + 16 * Math.sqrt(Math.min(share, 1)) });
  });
  for (const layer of sensor.querySelectorAll(".sources")) patch(layer, spots);
}

function aimByTapping(sensor) {
  const [map, form] = [sensor.querySelector(".map"), sensor.querySelector("form")];
  for (const aim of map.querySelectorAll(".aims g")) {
    const [x2, y2] = at(aim.dataset.azimuth, RIM);
    const [x, y] = at(aim.dataset.azimuth, 0.6 * RIM);
    aim.append(svg("line", { x2, y2 }), svg("text", { x, y, class: "latest", "text-anchor": "middle" }, aim.dataset.name));
  }
  function point() {
    const azimuthDeg = Number.parseFloat(form.elements.azimuth.value);
    if (Number.isNaN(azimuthDeg)) return;
    const [x2, y2] = at(azimuthDeg, RIM);
    map.querySelector(".finger").replaceWith(svg("line", { x2, y2, class: "finger" }));
    send("aim/point", new FormData(form));
  }
  map.addEventListener("click", ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM().inverse());
    form.elements.azimuth.value = Math.round(360 + (Math.atan2(-y, x) * 180) / Math.PI) % 360;
    point();
  });
  form.elements.azimuth.addEventListener("change", point);
}

every(POLL_MS, showSteps);
for (const form of document.querySelectorAll("form.bearing")) answerNumbers(form);
for (const sensor of document.querySelectorAll(".sensor")) {
  every(POLL_MS, () => showField(sensor));
  if (sensor.querySelector(".map")) aimByTapping(sensor);
}
