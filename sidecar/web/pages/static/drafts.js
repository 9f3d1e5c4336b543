// Keeps what is typed or chosen in any form, for this tab and this person, until that form has been saved.
//
// A draft holds the fields that were changed, and is laid over what the page shows when it returns. A form marked
// `data-whole` has all its fields kept, so that it brings back the version that it was begun at. `data-draft` tells
// apart forms that have one action, and one marked `data-again` only repeats the form that was sent last.

import { element, tell } from "./tell.js";

const { signedIn: owner, place } = document.documentElement.dataset;
const plain = (address) => address.replace(START, "/admin");
const unsaved = new Set();
let isSending = false;

function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Storage is full or switched off; leaving the page still asks first.
  }
}

const prefix = `draft ${JSON.stringify([place, owner])} `;
const keyOf = (form) => `${prefix}${plain(form.getAttribute("action"))} ${form.dataset.draft ?? ""}`;
const ownKeys = () => stored((storage) => Object.keys(storage).filter((key) => key.startsWith(prefix))) ?? [];
const read = (key) => JSON.parse(stored((storage) => storage.getItem(key)));
const forget = (key) => stored((storage) => storage.removeItem(key));
const thisPage = () => plain(location.pathname) + location.search;

const fieldsOf = (form) => [...form.querySelectorAll("input[name]:not([name=csrf]), select[name], textarea[name]")];
const isText = (field) => field.matches("textarea, input:not([type]), input[type=number]");
const idOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
const propertyOf = (field) => (field.type === "checkbox" ? "checked" : "value");
const valueOf = (field) => field[propertyOf(field)];
const nameOf = (field) => field.ariaLabel ?? field.labels?.[0]?.firstChild.textContent.trim() ?? field.name;

function shownIn(field) {
  if (field.type === "checkbox") return field.defaultChecked;
  if (field.type !== "select-one") return field.defaultValue;
  return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value ?? "";
}

export const isEditable = (form) => form.elements.csrf && fieldsOf(form).some((field) => field.type !== "hidden");

function keep(form) {
  const isWhole = "whole" in form.dataset;
  const fields = fieldsOf(form).filter((field) => isWhole || valueOf(field) !== shownIn(field));
  const values = fields.map((field) => ({
    id: idOf(field),
    value: valueOf(field),
    name: isText(field) ? nameOf(field) : null,
    shown: isWhole ? null : shownIn(field),
  }));
  if (values.length) stored((storage) => storage.setItem(keyOf(form), JSON.stringify({ page: thisPage(), values })));
  else forget(keyOf(form));
  if (fields.some(isText)) unsaved.add(form);
  else unsaved.delete(form);
}

function discardButton(key) {
  const button = element("button", { type: "button", className: "button small", textContent: "Discard it" });
  button.addEventListener("click", () => {
    isSending = true;
    forget(key);
    location.replace(location.href.split("#")[0]);
  });
  return button;
}

function restore(form, wasRefused) {
  const kept = new Map(read(keyOf(form))?.values.map((each) => [each.id, each]));
  const differs = (field) => kept.has(idOf(field)) && kept.get(idOf(field)).value !== valueOf(field);
  const differing = fieldsOf(form).filter(differs);
  if (!differing.some((field) => field.type !== "hidden")) return forget(keyOf(form));
  const remarks = wasRefused ? [] : ["This is the draft that you had not saved."];
  for (const field of differing) {
    const { value, shown } = kept.get(idOf(field));
    if (isText(field) && shown !== null && shown !== field.value) {
      remarks.push(`Meanwhile ${nameOf(field)} became “${field.value}”; saving replaces that.`);
    }
    field[propertyOf(field)] = value;
  }
  if (differing.some(isText)) unsaved.add(form);
  form.closest("details")?.setAttribute("open", "");
  if (remarks.length) tell(form, remarks.join(" "), "info").append(discardButton(keyOf(form)));
}

// As when someone else has decided on the item, or deleted the note.
function showWithoutItsForm(key) {
  const texts = read(key).values.filter((each) => each.name && each.value.trim());
  if (!texts.length) return forget(key);
  const box = element("section", { className: "card padded stack" });
  for (const { name, value } of texts) {
    const label = box.appendChild(element("label", { className: "field", textContent: name }));
    label.append(element("textarea", { className: "kept", readOnly: true, value }));
  }
  [...document.querySelectorAll("main > :is(header, .brand, .alert)")].at(-1).after(box);
  tell(box, "The form in which you typed this is no longer on this page.", "info").append(discardButton(key));
}

export function start() {
  const sent = stored((storage) => storage.getItem("sent"));
  if (document.querySelector("[data-again]")) return;
  forget("sent");
  if ("done" in document.documentElement.dataset) forget(sent);
  else if (read(sent)) document.querySelector("[data-typed]")?.remove();
  const forms = [...document.forms].filter(isEditable);
  for (const form of forms) {
    // The browser's own memory of a form knows neither who typed nor over which version.
    form.autocomplete = "off";
    form.addEventListener("input", () => keep(form));
    const wasSent = sent === keyOf(form);
    if (!("unsaved" in form.dataset)) restore(form, wasSent);
    else {
      // The page answers a POST. As a plain address it can be reloaded, and returned to.
      history.replaceState(null, "", location.href);
      if (!wasSent) restore(form, false);
      keep(form);
    }
  }
  const present = new Set(forms.map(keyOf));
  for (const key of ownKeys()) if (!present.has(key) && read(key).page === thisPage()) showWithoutItsForm(key);
  addEventListener("beforeunload", (event) => unsaved.size && !isSending && event.preventDefault());
  addEventListener("pageshow", () => (isSending = false));
}

export const exist = () => ownKeys().length > 0;
export const clear = () => ownKeys().forEach(forget);

export function sending(form) {
  isSending = true;
  if (form.elements.csrf && !("again" in form.dataset)) stored((storage) => storage.setItem("sent", keyOf(form)));
}
