// Makes a part of the page equal to a newer copy, touching only what differs, so that focus and typing survive.

// An open dialog is the user's. So is anything marked `data-keep`, until `renew` names it.
function isHeld(node, renew) {
  if (node.tagName === "DIALOG") return node.open;
  return node.hasAttribute("data-keep") && !(node.id === renew || (renew === true && node.dataset.version));
}

function isSame(old, fresh) {
  return old.nodeName === fresh.nodeName && (old.id ?? "") === (fresh.id ?? "");
}

export function merge(old, fresh, renew) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isHeld(old, renew)) {
    old.toggleAttribute("data-is-behind", old.dataset.version !== fresh.dataset.version);
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  mergeChildren(old, fresh, renew);
}

function mergeChildren(old, fresh, renew) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  const spare = [...old.childNodes].filter((node) => !node.matches?.(".error, dialog[open]") || ids.has(node.id || 0));
  const kept = wanted.map((node) => {
    const index = spare.findIndex((each) => isSame(each, node));
    if (index < 0) {
      if (node.tagName === "LI") node.classList.add("arrived");
      return node;
    }
    const [match] = spare.splice(index, 1);
    merge(match, node, renew);
    return match;
  });
  for (const node of spare) node.remove();
  // Moving an element takes the focus from it and closes a dialog, so text moves round the elements.
  let previous = null;
  for (const node of kept.filter((each) => each.nodeType === Node.ELEMENT_NODE)) {
    const isInPlace = node.parentNode === old && (!previous || previous.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!isInPlace) previous ? previous.after(node) : old.prepend(node);
    previous = node;
  }
  kept.forEach((node, index) => {
    if (node.nodeType === Node.ELEMENT_NODE) return;
    if (index === 0) old.firstChild === node || old.prepend(node);
    else if (kept[index - 1].nextSibling !== node) kept[index - 1].after(node);
  });
}
