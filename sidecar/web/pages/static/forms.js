// Sends forms. One that holds typed text goes only once the daemon has answered for the session.

import * as drafts from "./drafts.js";
import { tell } from "./tell.js";

const SIGNED_OUT = "Your session has ended, so nothing was sent. Run `sidecar ui` or sign in from another tab, then try again.";
const NO_ANSWER = "The daemon does not answer, so nothing was sent. Run `sidecar ui`, then try again in this tab.";
const SOMEONE_ELSE = "This browser is signed in as someone else now, so nothing was sent. Sign in again from another tab.";
const TOO_LARGE = "The note is larger than `limits.note_bytes`, so nothing was sent. Split it up.";
const DRAFTS_END = "Signing out discards what you have typed and not saved. Sign out?";

const DOUBLE_CLICK = 2000;

const { signedIn } = document.documentElement.dataset;
const sentAt = new WeakMap();
const checked = new WeakSet();
const checking = new WeakSet();

async function session() {
  try {
    const response = await fetch(ownAddress("/admin/session"), { redirect: "manual", signal: AbortSignal.timeout(15000) });
    if (response.type === "opaqueredirect") return { fault: SIGNED_OUT };
    return response.ok ? await response.json() : {};
  } catch {
    return { fault: NO_ANSWER };
  }
}

function isTooLarge(form) {
  const texts = [...form.querySelectorAll("textarea")].map((area) => area.value);
  return new Blob(texts).size > Number(form.dataset.mostBytes ?? Infinity);
}

// The browser may have signed in again, with another key, since this page was made.
function sendToOwnAddress(form) {
  form.setAttribute("action", ownAddress(form.getAttribute("action") ?? location.pathname + location.search));
}

async function sendIfItCanArrive(form, submitter) {
  checking.add(form);
  const { name, csrf, fault } = isTooLarge(form) ? { fault: TOO_LARGE } : await session();
  checking.delete(form);
  const obstacle = fault ?? (name && signedIn && name !== signedIn ? SOMEONE_ELSE : null);
  if (obstacle) return tell(form, obstacle, "bad").scrollIntoView({ block: "nearest" });
  if (csrf) form.elements.csrf.value = csrf;
  sendToOwnAddress(form);
  checked.add(form);
  sentAt.set(form, performance.now());
  setTimeout(() => form.requestSubmit(submitter));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  const isLeaving = form.matches("[data-leaves]");
  if (checked.delete(form)) return drafts.sending(form);
  if (form.elements.csrf && event.timeStamp - sentAt.get(form) < DOUBLE_CLICK) return event.preventDefault();
  const question = isLeaving && drafts.exist() ? DRAFTS_END : form.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  if (drafts.isEditable(form)) {
    event.preventDefault();
    if (!checking.has(form)) sendIfItCanArrive(form, event.submitter);
    return;
  }
  if (isLeaving) {
    drafts.clear();
    forgetKey();
  }
  sentAt.set(form, event.timeStamp);
  drafts.sending(form);
});

if (signedIn) drafts.start();

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-filter] :is(select, [type=checkbox])")) target.form.requestSubmit();
});

document.addEventListener("click", async ({ target }) => {
  const source = document.getElementById(target.dataset.copy ?? "");
  if (!source) return;
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Press Ctrl+C";
  }
});

const entrance = document.querySelector("[data-entrance]");

function prepareToSignIn() {
  entrance.elements.key.value = keyToSignIn();
  sendToOwnAddress(entrance);
}

async function goOnIfSignedIn() {
  if ((await session()).csrf) location.replace(ownAddress(entrance.elements.next.value) + location.hash);
  else document.body.hidden = false;
}

if (entrance?.matches("[data-send-at-once]")) {
  history.replaceState(null, "", location.pathname);
  prepareToSignIn();
  entrance.submit();
} else if (entrance) {
  entrance.addEventListener("submit", prepareToSignIn);
  // A plain address carries no cookie, so it leads here with or without a session.
  if (!document.querySelector("[role=alert]")) {
    document.body.hidden = true;
    goOnIfSignedIn().then(() => entrance.elements.token.focus());
  }
  // `sidecar ui` signs in through another tab.
  document.addEventListener("visibilitychange", () => document.hidden || goOnIfSignedIn());
}
