// Keeps a page up to date. When the gateway reports a change, the page is fetched again and patched in place, so that
// the focus, the folds and whatever is being typed stay as they are. Every page works without this script.

/** The least time between two fetches, in milliseconds. */
const INTERVAL = 1000;
/** How often a page is fetched while nothing changes, so that its "2 minutes ago" stays true. */
const IDLE_INTERVAL = 60_000;

const address = document.body.dataset.address ?? "/";
/** @type {EventSource | undefined} */
let events;
let isFetching = false;
let isStale = false;

/** Fetches the page again. Changes that are reported meanwhile lead to one more fetch. */
async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  while (isStale && !document.hidden) {
    isStale = false;
    await update().then(() => showOffline(false), () => showOffline(true));
    await new Promise((resolve) => setTimeout(resolve, INTERVAL));
  }
  isFetching = false;
}

async function update() {
  const response = await fetch(address, { headers: { Accept: "text/html", "Sayso-Refresh": "1" } });
  if (response.status >= 500) throw new Error(response.statusText);
  // The login has ended, or the visitor may no longer see this page.
  if (!response.ok) return leave();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  document.body.dataset.revision = fresh.body.dataset.revision;
  document.title = fresh.title;
  for (const id of ["nav", "content"]) {
    const [old, next] = [document.getElementById(id), fresh.getElementById(id)];
    if (old && next) patch(old, next);
  }
  isStale ||= fresh.querySelector("[data-unfinished]") !== null;
}

/**
 * Makes a node equal to its newer version.
 * @param {Node} old
 * @param {Node} next
 */
function patch(old, next) {
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.isEqualNode(next) || old.matches("select, textarea, input:not([type=hidden]), [data-static]")) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, next);
}

/**
 * Pairs children by their tag and id, and patches each pair. No node that stays is moved, since that would blur it.
 * @param {Element} old
 * @param {Element} next
 */
function patchChildren(old, next) {
  const ids = new Set([...next.children].map((child) => child.id));
  for (const child of [...old.children]) {
    if (!child.id || ids.has(child.id)) continue;
    if (child.matches("#cards > .card")) close(child);
    else child.remove();
  }
  const remaining = [...old.childNodes].filter((node) => !(node instanceof Element && node.matches(".card.closed")));
  let position = 0;
  for (const node of [...next.childNodes]) {
    // Only an id is worth a search. Any other node is paired with the one in its place, or is new.
    const id = idOf(node);
    const found = id ? remaining.findIndex((it, index) => index >= position && idOf(it) === id) : position;
    const twin = remaining[found];
    if (twin?.nodeName === node.nodeName && idOf(twin) === id) {
      remaining.slice(position, found).forEach((it) => it.remove());
      position = found + 1;
      patch(twin, node);
    } else {
      old.insertBefore(node, remaining[position] ?? null);
    }
  }
  remaining.slice(position).forEach((it) => it.remove());
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * Greys out a card that has closed elsewhere. Removing it would slide the next card's buttons under the pointer.
 * @param {Element} card
 */
function close(card) {
  card.classList.add("closed");
  card.querySelectorAll("button").forEach((button) => (button.disabled = true));
}

/** @param {boolean} isOffline */
function showOffline(isOffline) {
  document.getElementById("offline")?.toggleAttribute("hidden", !isOffline);
}

/** Loads the page afresh, without its fragment and without sending a form again. */
function leave() {
  location.replace(address);
}

/** Listens only while the page is visible, because a browser opens just six connections to one host. */
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(`/events?since=${encodeURIComponent(document.body.dataset.revision ?? "")}`);
  events.addEventListener("open", () => showOffline(false));
  // After an error, the fetch finds out whether the gateway is down or the login has ended.
  for (const name of ["change", "error"]) events.addEventListener(name, refresh);
  events.addEventListener("end", leave);
  if (document.querySelector("[data-unfinished]")) refresh();
}

listen();
document.addEventListener("visibilitychange", listen);
setInterval(() => (events?.readyState === EventSource.CLOSED ? listen() : refresh()), IDLE_INTERVAL);
