// Sends every form without leaving the page, so that what was typed stays, and shows the answer.

import { html } from "./dom.js";

const FAILURES = { 413: "The file is too large, or you are no longer logged in." };
const NO_ANSWER = "There was no answer. See whether it was done before you try again.";

// Always gives an object, with an `error` if it went wrong.
export async function send(address, body) {
  try {
    const response = await fetch(address, body && { method: "POST", body, headers: { "X-Listenstick": "1" } });
    return await response.json().catch(() => ({ error: FAILURES[response.status] ?? NO_ANSWER }));
  } catch {
    return { error: NO_ANSWER };
  }
}

export function say(text) {
  const node = document.getElementById("said");
  [node.textContent, node.hidden] = [text, !text];
  clearTimeout(node.timer);
  node.timer = setTimeout(() => { node.hidden = true; }, 8000);
}

export function clearErrors(form) {
  for (const node of form.querySelectorAll(".error, .busy")) node.remove();
  for (const node of form.querySelectorAll("[aria-invalid]")) node.removeAttribute("aria-invalid");
}

function showError(form, { error, field }) {
  const node = html("p", "error", error);
  node.role = "alert";
  const input = field && form.elements.namedItem(field);
  const label = input?.closest?.("label");
  if (!label) return form.append(node);
  label.append(node);
  label.closest("details")?.setAttribute("open", "");
  input.ariaInvalid = "true";
  input.focus();
}

async function submit(form) {
  // A field may be named "action", and then hides the form's own.
  const [address, body] = [form.getAttribute("action"), new FormData(form)];
  clearErrors(form);
  // The server breaks such an upload off, and a browser then shows no reason.
  const large = [...form.querySelectorAll("[data-most-bytes]")].find(({ files, dataset }) => files[0]?.size > dataset.mostBytes);
  if (large) return showError(form, { field: large.name, error: `The file was not sent: it is over ${large.dataset.mostBytes / 1e6} MB.` });
  form.append(html("p", "busy quiet", form.dataset.busy ?? "One moment."));
  let answer = await send(address, body);
  if (answer.question && confirm(answer.question)) {
    body.set("sure", "yes");
    answer = await send(address, body);
  }
  clearErrors(form);
  if (answer.error) return showError(form, answer);
  if (answer.question) return;
  form.closest("dialog")?.close();
  if (!answer.reload && !answer.go) return say(answer.done);
  sessionStorage.setItem("said", answer.done ?? "");
  if (answer.go || location.pathname.endsWith("/login")) location.assign(answer.go ?? "./");
  else location.reload();
}

// A plain link would say nothing of a refusal.
async function download(link) {
  say("Fetching the file.");
  try {
    const response = await fetch(link.href);
    if (!response.ok) return say((await response.json()).error);
    const name = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/)[1];
    const href = URL.createObjectURL(await response.blob());
    Object.assign(html("a", ""), { href, download: name }).click();
    say(`Saved as ${name}.`);
  } catch {
    say("The monitor did not answer.");
  }
}

document.addEventListener("click", (event) => {
  if (!event.target.matches("a[download]")) return;
  event.preventDefault();
  download(event.target);
});
document.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await submit(form).finally(() => { form.ariaBusy = null; });
});
document.addEventListener("click", ({ target }) => target.closest("[data-close]")?.closest("dialog").close());

// Only those who log in need storage, which a browser may deny to a page inside another's.
if ("loggedIn" in document.body.dataset) {
  say(sessionStorage.getItem("said"));
  sessionStorage.removeItem("said");
}
