// Sees to it that typed text is not lost: a form is sent only once the daemon has answered for the session, and the
// draft of a form marked `data-draft` stays in this tab until it is saved.

const SIGNED_OUT = "Your session has ended, so nothing was sent. Run `sidecar ui` or sign in from another tab, then try again.";
const NO_ANSWER = "The daemon does not answer, so nothing was sent. Run `sidecar up`, then try again.";
const TOO_LARGE = "The note is larger than `limits.note_bytes`, so nothing was sent. Split it up.";

const DOUBLE_CLICK = 2000;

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

function tell(form, message, tone) {
  form.querySelector(".told")?.remove();
  const box = Object.assign(document.createElement("p"), { className: `alert told ${tone}`, role: "alert" });
  const text = box.appendChild(document.createElement("span"));
  message.split("`").forEach((piece, index) => {
    text.append(Object.assign(document.createElement(index % 2 ? "code" : "span"), { textContent: piece }));
  });
  form.prepend(box);
  box.scrollIntoView({ block: "nearest" });
  return box;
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
  const { csrf, fault } = isTooLarge(form) ? { fault: TOO_LARGE } : await session();
  checking.delete(form);
  if (fault) return tell(form, fault, "bad");
  if (csrf) form.elements.csrf.value = csrf;
  sendToOwnAddress(form);
  checked.add(form);
  sentAt.set(form, performance.now());
  setTimeout(() => form.requestSubmit(submitter));
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-leaves]")) drafts.clear();
  if (checked.delete(form)) return drafts.sending(form);
  if (form.elements.csrf && event.timeStamp - sentAt.get(form) < DOUBLE_CLICK) return event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (form.elements.csrf && form.querySelector("textarea")) {
    event.preventDefault();
    if (!checking.has(form)) sendIfItCanArrive(form, event.submitter);
  } else {
    sentAt.set(form, event.timeStamp);
  }
});

function stored(change) {
  try {
    return change(sessionStorage);
  } catch {
    return null; // Storage is full or switched off; leaving the page still asks first.
  }
}

const drafts = {
  isUnsaved: false,
  keyOf: (form) => `draft ${form.dataset.draft}`,
  fieldsOf: (form) => [...form.elements].filter((field) => field.name && field.name !== "csrf" && field.type !== "submit"),

  keep(form) {
    const values = Object.fromEntries(this.fieldsOf(form).map((field) => [field.name, field.value]));
    stored((storage) => storage.setItem(this.keyOf(form), JSON.stringify(values)));
  },

  sending(form) {
    this.isUnsaved = false;
    if (form.dataset.draft) stored((storage) => storage.setItem("sent", this.keyOf(form)));
  },

  // The page that follows a saved form carries a notice.
  settle() {
    stored((storage) => {
      if (document.querySelector("[data-done]")) storage.removeItem(storage.getItem("sent"));
      storage.removeItem("sent");
    });
  },

  // A draft brings back the version that it was based on, so it cannot overwrite a later one unnoticed.
  restore(form) {
    const values = JSON.parse(stored((storage) => storage.getItem(this.keyOf(form)))) ?? {};
    const differing = this.fieldsOf(form).filter((field) => field.name in values && field.value !== values[field.name]);
    if (!differing.some((field) => field.type !== "hidden")) return;
    for (const field of differing) field.value = values[field.name];
    this.isUnsaved = true;
    const discard = Object.assign(document.createElement("button"), { type: "button", className: "button small" });
    discard.textContent = "Discard it";
    discard.addEventListener("click", () => {
      this.isUnsaved = false;
      stored((storage) => storage.removeItem(this.keyOf(form)));
      location.replace(location.href.split("#")[0]);
    });
    tell(form, "This is the draft that you had not saved.", "info").append(discard);
  },

  clear: () => stored((storage) => storage.clear()),
};

drafts.settle();
for (const form of document.querySelectorAll("form[data-draft]")) {
  drafts.isUnsaved = "unsaved" in form.dataset;
  if (drafts.isUnsaved) drafts.keep(form);
  else drafts.restore(form);
  form.addEventListener("input", () => {
    drafts.isUnsaved = true;
    drafts.keep(form);
  });
}
addEventListener("beforeunload", (event) => drafts.isUnsaved && event.preventDefault());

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
