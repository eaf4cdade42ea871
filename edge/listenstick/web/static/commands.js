// The buttons on a bearing's card, and the form that asks who gives a command.

import { html, keyed, present } from "./dom.js";
import { clearErrors } from "./forms.js";
import { listen } from "./player.js";
import { isAlarm } from "./words.js";

const ACTIONS = {
  acknowledge: ["Acknowledge", "It silences the horn. The alarm stands while the fault is heard."],
  shelve: ["Shelve", "For so long, this bearing works no lamp, relay or horn."],
  unshelve: ["Unshelve", "Its alarm works the lamps, the relay and the horn again."],
  false: ["False alarm", "The bearing is sound, and what was heard is normal here."],
  forget: ["Forget false alarms", "What was marked as false can raise an alarm again."],
  replaced: ["Replaced", "A new bearing has been fitted."],
  clip: ["Hear the alarm"],
  live: ["Listen now"],
};
const dialog = document.getElementById("command"); // there only after the login

function button(action, bearing) {
  const node = keyed(action, html("button", "", ACTIONS[action][0]));
  Object.assign(node.dataset, { action, bearing });
  return node;
}

export function buttons(bearing) {
  const alarm = isAlarm(bearing.state);
  if (!dialog) return alarm && document.querySelector('nav a[href="login"]') && html("p", "quiet", "Log in to hear this alarm, or to act on it.");
  const offered = present([
    alarm && (bearing.latched || !bearing.acknowledged) && "acknowledge",
    alarm && "clip",
    "live",
    bearing.shelved ? "unshelve" : alarm && "shelve",
    (alarm || bearing.cause === "under_false_alarm") && "false",
    bearing.taught.length && "forget",
    "replaced",
  ]);
  // Alarms that may have been lost are acknowledged for all bearings at once.
  const lost = bearing.cause === "alarms_lost" && button("acknowledge", "");
  return html("div", "buttons", lost, offered.map((action) => button(action, bearing.bearing)));
}

document.addEventListener("click", ({ target }) => {
  const { action, bearing } = target.dataset;
  if (!action) return;
  if (action === "clip" || action === "live") return listen(action, bearing);
  const form = dialog.querySelector("form");
  const [title, meaning] = ACTIONS[action];
  const { elements } = form;
  clearErrors(form);
  form.querySelector("h2").textContent = present([title, bearing]).join(": ");
  form.querySelector("p").textContent = meaning;
  form.querySelector(".main").textContent = title;
  [elements.action.value, elements.bearing.value, elements.note.value] = [action, bearing, ""];
  elements.hours.closest("label").hidden = action !== "shelve";
  elements.by.value ||= localStorage.getItem("by") ?? "";
  dialog.showModal();
});
dialog?.addEventListener("close", () => localStorage.setItem("by", dialog.querySelector("[name=by]").value));
