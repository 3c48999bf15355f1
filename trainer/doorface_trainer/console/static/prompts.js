// Shows a recording's prompts in step with the door, which keeps the same pace.

import { whenShown } from "./live.js";

whenShown("[data-prompts]", (panel) => {
  const prompts = JSON.parse(panel.dataset.prompts);
  const began = performance.now() / 1000 - Number(panel.dataset.elapsed);
  const line = panel.querySelector("p");
  const timer = setInterval(() => {
    const elapsed = performance.now() / 1000 - began;
    const text = prompts[Math.floor(elapsed / panel.dataset.step)] ?? "Thank you. Fetching the recording…";
    if (line.textContent !== text) line.textContent = text;
    panel.querySelector("progress").value = elapsed;
    if (!panel.isConnected) clearInterval(timer);
  }, 200);
  panel.scrollIntoView({ block: "start" });
});
