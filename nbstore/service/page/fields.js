// The form: one field for each attribute of the chosen classifier.

import { button, byId, element, fill, named, offer } from "./dom.js";
import { similar } from "./similar.js";

const VALUES_SUGGESTED = 3;

let fields = [];

/** Show the model's attributes. What is typed in one that stays is kept. */
export function showFields(model) {
  const attributes = Object.entries(model?.attributes ?? {});
  fields = (attributes.length ? attributes : [["text", "text"]]).map(
    ([name, kind]) => fields.find((f) => f.name === name && f.kind === kind) ?? field(name, kind),
  );
  for (const each of fields.filter(({ kind }) => kind === "category")) {
    each.known = Object.hasOwn(model.categories, each.name) ? model.categories[each.name] : [];
    offer(each.choices, each.known);
  }
  fields.forEach(fit);
  fill(byId("fields"), fields.map(({ box }) => box));
}

export const focusFields = () => fields[0].control.focus();
export const textFields = () => fields.filter(({ kind }) => kind === "text");

/** The values by attribute, or null if there are none. */
export function readInput() {
  const filled = fields.filter((each) => each.value().trim());
  return filled.length ? Object.fromEntries(filled.map((f) => [f.name, f.value()])) : null;
}

/** Say, under each field that the answer could not use, why not, and offer values that it could. */
export function showRemarks(doubts) {
  for (const each of fields) {
    const doubt = doubts.find(({ name }) => name === each.name);
    const use = (value) => button(["Use ", named(value)], () => retype(each, value), { key: value });
    const others = doubt && (doubt.readings ?? similar(each.value().trim(), each.known));
    const remark = doubt ? [doubt.remark, ...others.slice(0, VALUES_SUGGESTED).map(use)] : [];
    const isNew = remark.length && !each.remark.hasChildNodes();
    each.control.ariaInvalid = String(remark.length > 0);
    each.remark.classList.toggle("wrong", each.kind === "number");
    fill(each.remark, remark);
    if (isNew && each.control === document.activeElement) each.box.scrollIntoView({ block: "nearest" });
  }
}

/** Replace part of a field as typing would: unlike setting its value, Ctrl+Z takes this back. */
export function retype({ control }, text, start = 0, end = control.value.length) {
  control.focus({ preventScroll: true });
  control.setSelectionRange(start, end);
  document.execCommand("insertText", false, text);
}

/** Make room for the field's name and its longest value. */
function fit({ box, name, known, value }) {
  const lengths = [name, value(), ...known].map(({ length }) => length);
  box.style.setProperty("--characters", Math.max(...lengths));
}

let made = 0;

function field(name, kind) {
  const id = `field-${++made}`;
  const parts = kind === "text" ? textBox(id) : valueBox(id, kind);
  const label = element("label", { htmlFor: id }, name === "text" ? "Text" : named(name));
  const remark = element("p", { id: `${id}-remark`, className: "remark" });
  parts.control.setAttribute("aria-describedby", remark.id);
  const box = element("div", { className: `field ${kind}`, key: id }, label, parts.nodes, remark);
  // Half an emoji, left by a careless paste, is not valid in JSON.
  const value = () => parts.control.value.replace(/\p{Surrogate}/gu, "\ufffd");
  const whole = { name, kind, box, remark, value, known: [], ...parts };
  box.oninput = () => fit(whole);
  return whole;
}

/** A textarea cannot mark words, so a copy of its text lies behind it, and sets its height. */
function textBox(id) {
  const control = element("textarea", { id, dir: "auto", spellcheck: false });
  const backdrop = element("div", { className: "backdrop", dir: "auto", ariaHidden: "true" });
  control.oninput = () => backdrop.replaceChildren(control.value);
  const editor = element("div", { className: "editor" }, backdrop, control);
  return { control, backdrop, nodes: [editor] };
}

function valueBox(id, kind) {
  const control = element("input", { id, autocomplete: "off", autocapitalize: "off" });
  const choices = element("datalist", { id: `${id}-choices` });
  if (kind === "number") control.placeholder = "a number";
  else control.setAttribute("list", choices.id);
  return { control, choices, nodes: [control, choices] };
}
