// A door's live picture with its faces, and drawing the zone on it.

import { whenShown } from "./live.js";

const PICTURE_MS = 180;
const RETRY_MS = 2000;
const SIDES = ["left", "top", "right", "bottom"];
const IGNORED = { outside_zone: "Outside the zone", too_small: "Too small" };
const SMALLEST_ZONE_PERCENT = 3;

// The sides are in percent of the picture.
function place(element, [left, top, right, bottom]) {
  element.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
}

function faceBox(face) {
  const box = document.createElement("div");
  const who = IGNORED[face.ignored] ?? face.person ?? (face.is_unknown ? "Unknown" : "Looking");
  box.className = `face ${face.ignored ? "ignored" : face.person ? "named" : face.is_unknown ? "unknown" : ""}`;
  box.classList.toggle("low", face.box[3] > 0.88);
  box.appendChild(document.createElement("span")).textContent = `${who} · ${face.size_px} px`;
  place(box, face.box.map((share) => share * 100));
  return box;
}

async function follow(form, address) {
  const [image, faces, caption, pause] = ["img", ".faces", ".caption", "[data-pause]"].map((each) => form.querySelector(each));
  let isPaused = false;
  pause.onclick = () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Go live" : "Pause";
  };
  while (form.isConnected) {
    let next = performance.now() + PICTURE_MS;
    if (!isPaused && !document.hidden) {
      const answer = await fetch(address).then((response) => response.json()).catch(() => ({}));
      caption.textContent = answer.image ? "" : (answer.problem ?? "Waiting for the picture…");
      if (!answer.image) next += RETRY_MS;
      if (!isPaused) {
        image.hidden = !answer.image;
        if (answer.image) image.src = answer.image;
        faces.replaceChildren(...(answer.faces ?? []).map(faceBox));
      }
    }
    await new Promise((resolve) => setTimeout(resolve, next - performance.now()));
  }
}

function editZone(form) {
  const [screen, zone, edit] = [".screen", ".zone", "[data-edit]"].map((each) => form.querySelector(each));
  const fields = SIDES.map((side) => form.elements[side]);
  const read = () => fields.map((field) => Number(field.value));
  const draw = () => {
    place(zone, read());
    zone.classList.toggle("whole", String(read()) === "0,0,100,100");
  };
  const write = (sides) => {
    fields.forEach((field, index) => (field.value = sides[index]));
    keep();
  };
  // The form is made anew when the door restarts or gets another zone, and the drawing must outlast that.
  const draft = `zone ${form.action}`;
  const saved = String(read());
  const keep = () => {
    sessionStorage[draft] = read();
    draw();
  };
  const point = (event) => {
    const { x, y, width, height } = screen.getBoundingClientRect();
    return [(event.clientX - x) / width, (event.clientY - y) / height].map((share) => Math.round(100 * Math.min(1, Math.max(0, share))));
  };
  screen.onpointerdown = (down) => {
    if (!form.matches(".is-editing")) return;
    const [x, y] = point(down);
    screen.setPointerCapture(down.pointerId);
    screen.onpointermove = (move) => {
      const [toX, toY] = point(move);
      if (Math.min(Math.abs(toX - x), Math.abs(toY - y)) < SMALLEST_ZONE_PERCENT) return;
      write([Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY)]);
    };
  };
  screen.onlostpointercapture = () => (screen.onpointermove = null);
  edit.onclick = () => {
    form.classList.add("is-editing");
    form.querySelector(".editing .primary").focus({ preventScroll: true });
  };
  form.querySelector("[data-whole]").onclick = () => write([0, 0, 100, 100]);
  form.oninput = keep;
  form.onreset = () => {
    sessionStorage.removeItem(draft);
    form.classList.remove("is-editing");
    edit.focus({ preventScroll: true });
    setTimeout(draw);
  };
  // The drawing stays until the door has confirmed it, so a save that fails can be tried again.
  form.addEventListener("sent", () => String(read()) === saved && form.reset());
  if (sessionStorage[draft] === saved) sessionStorage.removeItem(draft);
  if (sessionStorage[draft]) {
    form.classList.add("is-editing");
    write(sessionStorage[draft].split(","));
  }
  draw();
}

whenShown("[data-camera]", (form) => {
  form.querySelector(".screen").style.setProperty("--ratio", form.dataset.ratio);
  editZone(form);
  if (form.dataset.camera) follow(form, form.dataset.camera);
});

whenShown("[data-second-camera]", (card) => {
  const screen = card.querySelector(".screen");
  card.querySelector("img").onload = ({ target }) => screen.style.setProperty("--ratio", target.naturalWidth / target.naturalHeight);
  follow(card, card.dataset.secondCamera);
});
