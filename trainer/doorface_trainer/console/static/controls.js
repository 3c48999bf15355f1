// The small controls: dialogs, the filters' switch on a phone, picking pictures, and rows of hours.

import { complain } from "./forms.js";
import { refresh, whenShown } from "./live.js";

const byId = (id) => document.getElementById(id);
let rows = 1000;

// The user's ticks, by picture. They outlast the card, which is made anew when its group changes.
const ticks = new Map();
whenShown(".tile [name=picture]", (box) => {
  box.checked = ticks.get(box.value) ?? box.checked;
  box.addEventListener("change", () => ticks.set(box.value, box.checked));
});

// The dialog shows exactly the pictures that it will send.
function carry(from, dialog) {
  const chosen = [...from.querySelectorAll("[name=picture]:checked")];
  const copies = chosen.flatMap(({ value, dataset }) => [
    Object.assign(document.createElement("input"), { type: "hidden", name: "picture", value }),
    ...(dataset.picture ? [Object.assign(new Image(), { src: dataset.picture, alt: "" })] : []),
  ]);
  dialog.querySelector(".carried").replaceChildren(...copies);
  return chosen.length > 0;
}

const controls = {
  open(button, id) {
    const dialog = byId(id);
    const form = dialog.querySelector("form");
    form.reset();
    form.querySelector(".error")?.remove();
    button.form?.querySelector(".error")?.remove();
    if ("carry" in button.dataset && !carry(button.form, dialog)) return complain(button.form, "Choose at least one picture first.");
    if (button.dataset.action) form.action = button.dataset.action;
    dialog.showModal();
  },
  close: (button) => button.closest("dialog").close(),
  toggle: (button, id) => (button.ariaExpanded = String(byId(id).classList.toggle("shown"))),
  renew: (_button, id) => refresh(id),
  pickAll(button) {
    const boxes = [...button.form.querySelectorAll("[name=picture]")];
    const isAll = boxes.every((box) => box.checked);
    for (const box of boxes) ticks.set(box.value, (box.checked = !isAll));
  },
  addRow(button, id) {
    const row = button.parentNode.querySelector("template").content.firstElementChild.cloneNode(true);
    row.querySelector("[name=row]").value = ++rows;
    for (const input of row.querySelectorAll("input")) input.name = input.name.replace("NEW", rows);
    byId(id).append(row);
    row.querySelector("[type=checkbox]").focus();
  },
  dropRow(button) {
    button.closest("fieldset").querySelector("[data-add-row]").focus();
    button.closest(".hours-row").remove();
  },
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // By a double click's second half, the next visitor's button may have moved under the pointer.
  if (event.detail > 1 && button?.type === "submit" && button.form) return event.preventDefault();
  for (const [name, value] of Object.entries(button?.dataset ?? {})) controls[name]?.(button, value);
});

// Hours that run past midnight are more often a slip between AM and PM, so they must be confirmed.
function askIfOvernight(row) {
  const [start, end] = [...row.querySelectorAll("[type=time]")].map((each) => each.value);
  const question = row.querySelector(".overnight");
  question.hidden = !(start && end && end <= start && end !== "00:00");
  question.querySelector(".end").textContent = end;
  question.querySelector("input").checked = false;
}

document.addEventListener("input", ({ target }) => target.matches(".hours-row [type=time]") && askIfOvernight(target.closest(".hours-row")));

// What was edited and then cancelled gives way to the server's copy.
document.addEventListener("close", () => refresh("dialogs"), true);
