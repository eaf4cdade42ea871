// The waveform with its figures, and its sound, whole or filtered.

import { html, present } from "./dom.js";
import { chart, decoded, dot, extent, figures, inView, pushButton, upright, Zoom } from "./plot.js";

const FULL_SCALE = 32767;
const LOUDEST = 0.7; // of full scale: recordings of machines are often too quiet to hear as they are
const BUTTERWORTH_DB = [-5.33, 2.32]; // the resonances of a fourth-order filter's two sections

let playing = null; // one sound at a time, on the whole page

function stopSound() {
  playing?.context.close();
  const stopped = playing;
  playing = null;
  stopped?.changed();
}

async function rendered({ values, rate_hz }, band) {
  const context = new OfflineAudioContext(1, values.length, rate_hz);
  const buffer = context.createBuffer(1, values.length, rate_hz);
  buffer.copyToChannel(Float32Array.from(values), 0);
  const edges = present([band?.[0] > 0 && { type: "highpass", frequency: band[0] }, band?.[1] < rate_hz / 2 && { type: "lowpass", frequency: band[1] }]);
  const filters = edges.flatMap((edge) => BUTTERWORTH_DB.map((Q) => new BiquadFilterNode(context, { ...edge, Q })));
  const source = new AudioBufferSourceNode(context, { buffer });
  [source, ...filters, context.destination].reduce((from, to) => from.connect(to));
  source.start();
  return context.startRendering();
}

// `bandInView` gives the band to which the spectrum is zoomed, if it is.
export function waveformPanel(shown, bandInView, changed) {
  const zoom = new Zoom(changed);
  let cursor = []; // the last two taps, in seconds
  const plot = chart(zoom, (seconds, reachS) => {
    const { x, y } = inView(...samples(), [seconds - reachS, seconds + reachS]);
    const most = y.reduce((best, value, i) => (Math.abs(value) > Math.abs(y[best]) ? i : best), 0);
    cursor = [...cursor.slice(-1), { seconds: x[most], value: y[most] }];
    changed();
  });
  const [title, facts, reading, players, caption] = [html("h3", ""), html("p", "lines statistics"), html("p", "reading"), html("span", "players"), html("figcaption", "")];
  const node = html("figure", "waveform", title, plot.node, facts, html("div", "tools", zoom.buttons(() => cursor.at(-1)?.seconds), players), reading, caption);
  let drawn = null;

  // The values, and the time between them.
  function samples() {
    const { sound, waveform } = shown.take;
    if (sound?.samples) {
      sound.values ??= decoded(sound.samples, sound.peak / FULL_SCALE);
      return [sound.values, 1 / sound.rate_hz];
    }
    waveform.values ??= decoded(waveform.outline, waveform.peak / FULL_SCALE);
    return [waveform.values, waveform.seconds / waveform.values.length];
  }

  async function play(name, band) {
    const again = playing?.node === node && playing.name === name;
    stopSound();
    if (again) return;
    // A phone lets a context sound only if it is made during the tap.
    const mine = { node, name, changed, context: new AudioContext() };
    playing = mine;
    changed();
    const buffer = await rendered(shown.take.sound, band);
    if (playing !== mine) return;
    const [low, high] = extent(buffer.getChannelData(0));
    const source = new AudioBufferSourceNode(mine.context, { buffer, loop: true });
    source.connect(new GainNode(mine.context, { gain: LOUDEST / (Math.max(-low, high) || 1) })).connect(mine.context.destination);
    source.start();
  }

  function player(name, text, band) {
    const isPlaying = playing?.node === node && playing.name === name;
    return pushButton(isPlaying ? "Stop" : text, () => play(name, band));
  }

  function readingOf(unit, heard) {
    const [before, last] = cursor.length > 1 ? cursor : [null, cursor[0]];
    if (!last) return "";
    const apartS = heard && before && Math.abs(last.seconds - before.seconds);
    const apart = apartS ? `; ${(1000 * apartS).toFixed(2)} ms from the last tap, or ${(1 / apartS).toFixed(1)} Hz` : "";
    return `${last.seconds.toFixed(4)} s: ${figures(last.value, 3)}${unit}${apart}`;
  }

  function draw() {
    const { take } = shown;
    if (take !== drawn) {
      [drawn, cursor, zoom.chosen] = [take, [], null];
      if (playing?.node === node) stopSound();
    }
    node.hidden = !take.waveform;
    if (node.hidden) return;
    const { seconds, rms, peak, kurtosis } = take.waveform;
    const [unit, heard] = [take.unit && ` ${take.unit}`, Boolean(take.sound?.samples)];
    zoom.whole = [0, seconds];
    title.textContent = `Waveform${take.unit && `, ${take.unit}`}`;
    if (plot.isStale(take, heard, cursor)) plot.draw({
      title: "Waveform",
      height: 150,
      range: [-1.05 * peak, 1.05 * peak],
      curves: [{ ...inView(...samples(), zoom.view), tone: "trace" }],
      xAxis: { values: (_, ticks) => ticks.map((tick) => `${figures(tick, 6)} s`) },
      yAxis: { values: (_, ticks) => ticks.map((tick) => (tick && (peak < 0.001 || peak > 1e5) ? tick.toExponential(1) : figures(tick, 3))) },
      annotate: (x, y, edges) => cursor.filter((at) => at.seconds >= zoom.view[0] && at.seconds <= zoom.view[1]).map((at) => [upright(x(at.seconds), edges.top, edges.bottom, "cursor"), dot(x(at.seconds), y(at.value), "read")]),
    });
    const named = { RMS: figures(rms, 3) + unit, Peak: figures(peak, 3) + unit, "Crest factor": (peak / rms).toFixed(2), Kurtosis: kurtosis.toFixed(2) };
    facts.replaceChildren(...Object.entries(named).map(([name, value]) => html("span", "", `${name} `, html("b", "", value))));
    reading.textContent = readingOf(unit, heard);
    const band = heard && (bandInView() ?? take.sound.band_hz);
    players.replaceChildren(...(heard ? [player("whole", "Play"), player("band", `Play ${band.map(Math.round).join(" to ")} Hz`, band)] : []));
    const from = take.start_s ? `, from ${take.start_s.toFixed(1)} s into the recording` : "";
    caption.textContent = `${seconds.toFixed(1)} s of one channel${from}. ${heard ? "It plays turned up. Zoom the spectrum to choose another band." : `Only its outline is here. ${shown.why_mute}`}`;
  }

  return { node, draw };
}
