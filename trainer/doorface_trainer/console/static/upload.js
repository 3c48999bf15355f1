// Sends chosen or dropped files one by one, each with its progress and, if it is refused, the reason.

import { refresh, whenShown } from "./live.js";

let queue = Promise.resolve();
let waiting = 0;

function send(address, file, bar) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${address}?name=${encodeURIComponent(file.name)}`);
    request.responseType = "json";
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
    request.onloadend = () => resolve(request.status === 200 ? null : (request.response?.error ?? "It did not arrive. Try again."));
    request.send(file);
  });
}

function add(drop, files) {
  const list = drop.querySelector(".uploads");
  const most = Number(drop.dataset.maxBytes);
  for (const refused of list.querySelectorAll(".error")) refused.remove();
  for (const file of files) {
    const line = list.appendChild(document.createElement("li"));
    const bar = Object.assign(document.createElement("progress"), { value: 0, ariaLabel: file.name });
    line.append(file.name, bar);
    waiting += 1;
    queue = queue.then(async () => {
      const problem = file.size > most ? `It is over the limit of ${most / 1e9} GB.` : await send(drop.dataset.upload, file, bar);
      if (problem) Object.assign(line, { className: "error", textContent: problem.includes(file.name) ? problem : `${file.name}: ${problem}` });
      else line.remove();
      if (--waiting === 0) refresh();
    });
  }
}

whenShown("[data-upload]", (drop) => {
  for (const input of drop.querySelectorAll("input")) {
    input.onchange = () => {
      add(drop, [...input.files]);
      input.value = "";
    };
    // On a slow link, files may have been chosen before this script came.
    input.onchange();
  }
  // The whole page takes a drop, since a near miss would make the browser leave it to show the file.
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dragging", kind === "dragover");
      if (kind === "drop" && drop.isConnected) add(drop, [...event.dataTransfer.files]);
    });
  }
});

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
