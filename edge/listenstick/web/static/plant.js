// Keeps the live part of a plant's page up to date. One that has lost its server is not green.

import { msSince, now } from "./clock.js";
import { patch } from "./dom.js";
import { duration } from "./words.js";

const POLL_MS = 3000;
const STALE_MS = 12000; // from the asking, so that a late answer is not taken for a fresh one
const [live, contact] = ["live", "contact"].map((id) => document.getElementById(id));

let [askedAt, last, asking] = [now(), null, false];

function draw() {
  // A hidden page is drawn as stale, since its last picture is what a waking phone shows first.
  const stale = document.hidden || msSince(askedAt) > STALE_MS;
  live.classList.toggle("stale", stale);
  contact.hidden = !stale;
  contact.textContent = `No word from the plant's server for ${duration(msSince(askedAt) / 1000)}. Nothing here is current.`;
}

async function poll() {
  if (document.hidden || asking) return;
  const asked = now();
  asking = true;
  try {
    const response = await fetch(live.dataset.from, { signal: AbortSignal.timeout(STALE_MS) });
    if (!response.ok) return;
    const text = await response.text();
    if (text !== last) {
      const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("live");
      // A point's charts are those of when it was opened, and must not stand under another verdict.
      const [was, is] = [live, fresh].map((part) => part.querySelector(".age")?.textContent);
      if (was !== is && !document.querySelector("form[aria-busy], details[open] form, #sent form")) return location.reload();
      for (const { id } of live.querySelectorAll("details[open]")) fresh.querySelector(`#${id}`)?.setAttribute("open", "");
      patch(live, [...fresh.childNodes]);
    }
    [askedAt, last] = [asked, text];
  } catch {
    // The age of the last answer tells the reader.
  } finally {
    asking = false;
  }
}

function refresh() {
  draw();
  poll().then(draw);
}

document.addEventListener("visibilitychange", refresh);
setInterval(refresh, POLL_MS);
