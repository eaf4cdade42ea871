// How the page writes faults, numbers and times.

const PARTS = new Map([
  ["inner", "inner race"],
  ["outer", "outer race"],
  ["ball", "rolling element"],
  ["gear_tooth", "gear tooth"],
  ["belt_slap", "belt slap"],
]);

export const isAlarm = (state) => state === "warning" || state === "damage";
const part = (fault) => PARTS.get(fault) ?? fault;
export const named = ({ faults, conditions, state, iso_zone }) => [
  ...faults,
  ...conditions,
  ...(isAlarm(state) && ["C", "D"].includes(iso_zone) ? ["velocity"] : []),
];
export const headline = (state, faults) => state.toUpperCase() + (faults.length ? `: ${faults.map(part).join(", ")}` : "");
export const signed = (value) => (value <= -0.05 ? "-" : "+") + Math.abs(value).toFixed(1);
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}
