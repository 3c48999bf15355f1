// Keeps the page current by fetching it again: as soon as the console has news, often while work is going on,
// and never while the tab is hidden.

import { merge } from "./merge.js";

const REST_MS = 100;
const RETRY_MS = 2000;
const BUSY_MS = 500;
const PATIENCE_MS = 15000;

const starters = new Map();
const started = new WeakSet();
let timer;
let latest = 0;
let shown = "";
let mustRenew = false;
let newsCount = document.getElementById("lost").dataset.count;

// Calls `begin` once for each element that matches, now or when it appears.
export function whenShown(selector, begin) {
  starters.set(selector, begin);
}

export function start() {
  settle();
  document.addEventListener("visibilitychange", () => refresh());
  addEventListener("pageshow", (event) => event.persisted && refresh());
}

// `renew` also replaces what is held still: the element with that id, or with true whatever has a version.
export async function refresh(renew = false) {
  clearTimeout(timer);
  mustRenew ||= renew;
  if (document.hidden) return;
  const own = ++latest;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const text = await response.text();
    if (own !== latest) return;
    if (response.status === 401) return location.reload();
    newsCount = response.headers.get("X-News");
    if (text !== shown || mustRenew) show(text);
    document.getElementById("lost").hidden = true;
  } catch {
    if (own !== latest) return;
    document.getElementById("lost").hidden = false;
  }
  settle();
}

function show(text) {
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const focused = document.activeElement;
  for (const id of ["menu", "main"]) merge(document.getElementById(id), fresh.getElementById(id), mustRenew);
  if (!focused.isConnected) document.getElementById("main").focus({ preventScroll: true });
  document.title = fresh.title;
  shown = text;
  mustRenew = false;
}

function settle() {
  for (const [selector, begin] of starters) {
    for (const element of document.querySelectorAll(selector)) {
      if (started.has(element)) continue;
      started.add(element);
      begin(element);
    }
  }
  clearTimeout(timer);
  timer = document.querySelector("[data-busy]") ? setTimeout(refresh, BUSY_MS) : setTimeout(awaitNews, REST_MS);
}

async function awaitNews() {
  const own = latest;
  const address = `${document.getElementById("lost").dataset.news}?after=${newsCount}`;
  const answer = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  if (own === latest) timer = setTimeout(refresh, answer?.ok ? 0 : RETRY_MS);
}
