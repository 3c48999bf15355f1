// The session's cookie is sent only under a secret path, its root. The browser keeps that root in local storage,
// which unlike a cookie belongs to this port alone.

const ROOT = /^\/~[0-9a-f]{24}/;

// Remembers the root of this address, if it has one.
export function rememberRoot(address) {
  const root = new URL(address).pathname.match(ROOT);
  if (root) localStorage.setItem("root", root[0]);
}

// Opens this same page under the remembered root. Returns false if it is there already, or none is known.
export function moveToRoot() {
  const root = localStorage.getItem("root");
  if (!root || location.pathname.startsWith(root)) return false;
  location.replace(root + location.pathname.replace(ROOT, "") + location.search + location.hash);
  return true;
}
