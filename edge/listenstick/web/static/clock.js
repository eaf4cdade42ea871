// A phone's steady clock stands still while it sleeps, and its wall clock can be set back.

export const now = () => [Date.now(), performance.now()];
export const msSince = (then) => Math.max(...now().map((ms, i) => ms - then[i]));
