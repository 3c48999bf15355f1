// Sends forms without leaving the page, so that a refusal costs nothing that was typed.

import { refresh, whenShown } from "./live.js";

const TOAST_MS = 9000;
const ASK_AGAIN_MS = 2000;
const NO_ANSWER = "The console did not answer, so this may not have been done.";
const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const toast = document.getElementById("toast");
let toastTimer;

async function post(address, body) {
  try {
    const response = await fetch(address, { method: "POST", body, headers: { "X-Time-Zone": TIME_ZONE } });
    if (response.status === 401) return { error: "You have been signed out. Reload the page." };
    return await response.json();
  } catch {
    return { error: NO_ANSWER };
  }
}

function tell(message, undo) {
  toast.replaceChildren(message);
  if (undo) {
    const button = Object.assign(document.createElement("button"), { className: "link", textContent: "Undo" });
    button.onclick = async () => {
      button.disabled = true;
      const answer = await post(undo);
      await refresh(true);
      tell(answer.error ?? answer.message);
    };
    toast.append(button);
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.matches(":hover, :focus-within") || toast.replaceChildren(), TOAST_MS);
}

export function complain(form, text) {
  form.querySelector(".error")?.remove();
  const line = Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: text });
  if (form.closest("dialog")) form.lastElementChild.before(line);
  else if (form.matches(".padded")) form.append(line);
  else tell(text);
}

async function send(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector(".error")?.remove();
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const answer = await post(address, new URLSearchParams(new FormData(form, button)));
  if (answer.go && answer.go !== location.pathname) {
    if (answer.message) sessionStorage.message = answer.message;
    location.assign(answer.go);
  } else if (answer.error) {
    await refresh();
    form.isConnected ? complain(form, answer.error) : tell(answer.error);
  } else {
    form.closest("dialog")?.close();
    form.dispatchEvent(new Event("sent"));
    if (answer.show) history.replaceState(null, "", answer.show);
    await refresh(true);
    if (answer.message) tell(answer.message, answer.undo);
  }
  form.ariaBusy = null;
}

function filter(form) {
  const chosen = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", location.pathname + (String(chosen) && `?${chosen}`));
  refresh();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-plain]")) return;
  event.preventDefault();
  form.matches("[data-filter]") ? filter(form) : send(form, event.submitter);
});

document.addEventListener("input", ({ target }) => target.form?.matches("[data-filter]") && filter(target.form));

// Asks until the page no longer does, since what it asked for may be out of date by the time that it is ready.
whenShown("form[data-auto]", async (form) => {
  while (form.isConnected) {
    await send(form, null);
    await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS));
  }
});

whenShown("[data-reveal]", (element) => element.scrollIntoView({ block: "nearest", behavior: "smooth" }));

if (sessionStorage.message) tell(sessionStorage.message);
sessionStorage.removeItem("message");
