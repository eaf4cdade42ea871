// Plays an alarm's clip, or the live beam piece by piece.

const RATE_HZ = 24000; // as in sound.py
const PAUSE_MS = 400;
const MOST_BEHIND_S = 3;
const dialog = document.getElementById("player");
const [audio, filtered, words] = ["audio", "[name=filtered]", "[role=status]"].map((each) => dialog?.querySelector(each));

let playing = null; // what was chosen; a loop ends once it is another
let context = null;

const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

export function listen(kind, bearing) {
  playing = { kind, bearing };
  dialog.querySelector("h2").textContent = `${bearing}: ${kind === "clip" ? "when the alarm was raised" : "now"}`;
  if (!dialog.open) dialog.showModal();
  audio.hidden = kind !== "clip";
  words.textContent = "";
  const wanted = { bearing, filtered: filtered.checked && "yes" };
  if (kind === "clip") {
    audio.src = `sound/clip.wav?${query(wanted)}`;
    audio.loop = true;
    audio.play().catch(() => {}); // the controls are there, and a failure has its own event
  } else {
    context?.close();
    // At the pieces' rate, so that their joins fall on whole samples.
    context = new AudioContext({ sampleRate: RATE_HZ });
    stream(playing, context, wanted);
  }
}

async function stream(mine, output, wanted) {
  let nextS = 0;
  while (playing === mine) {
    try {
      const response = await fetch(`sound/live?${query(wanted)}`);
      if (!response.ok) throw new Error((await response.json()).error);
      const samples = new Int16Array(await response.arrayBuffer());
      if (playing !== mine) return;
      if (samples.length) {
        const band = response.headers.get("X-Band");
        Object.assign(wanted, { band, after: response.headers.get("X-After") });
        const buffer = output.createBuffer(1, samples.length, RATE_HZ);
        buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
        nextS = Math.max(nextS, output.currentTime + 0.02);
        if (nextS - output.currentTime < MOST_BEHIND_S) {
          const source = new AudioBufferSourceNode(output, { buffer });
          source.connect(output.destination);
          source.start(nextS);
          nextS += buffer.duration;
        }
        words.textContent = band ? `Playing ${band.replace("-", " to ")} Hz.` : "Playing.";
      }
    } catch (error) {
      words.textContent = error instanceof TypeError ? "No word from the monitor." : error.message;
    }
    await new Promise((resolve) => { setTimeout(resolve, PAUSE_MS); });
  }
}

filtered?.addEventListener("change", () => listen(playing.kind, playing.bearing));
audio?.addEventListener("error", () => { words.textContent = "No clip of this alarm is kept, or you are no longer logged in."; });
dialog?.addEventListener("close", () => {
  playing = null;
  audio.pause();
  context?.close();
  context = null;
});
