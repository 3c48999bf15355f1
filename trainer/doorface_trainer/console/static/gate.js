// Signs in without leaving the address that was asked for, so that a link leads on and Back has no form to send again.

import { moveToRoot, rememberRoot } from "./root.js";

// A plain link comes without the cookie, even in a browser that is signed in.
moveToRoot();

const form = document.querySelector("form");

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form));
  const answer = await fetch(form.action, { method: "POST", body }).catch(() => null);
  if (answer?.redirected) {
    rememberRoot(answer.url);
    return moveToRoot() || location.reload();
  }
  const page = new DOMParser().parseFromString(answer ? await answer.text() : "", "text/html");
  form.querySelector(".error").textContent = page.querySelector(".error")?.textContent ?? "The console did not answer.";
  form.querySelector("[type=password]").select();
});
