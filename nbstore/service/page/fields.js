// The form: one field for each attribute of the chosen classifier.

import { byId, element, fill } from "./dom.js";

let fields = [];

/** Show the model's attributes. What is typed in one that stays is kept. */
export function showFields(model) {
  const attributes = Object.entries(model?.attributes ?? {});
  fields = (attributes.length ? attributes : [["text", "text"]]).map(
    ([name, kind]) => fields.find((f) => f.name === name && f.kind === kind) ?? field(name, kind),
  );
  for (const { name, choices } of fields.filter(({ kind }) => kind === "category")) {
    const values = Object.hasOwn(model.categories, name) ? model.categories[name] : [];
    fill(choices, values.map((value) => new Option(value)));
  }
  const boxes = fields.map(({ box }) => box);
  const shown = byId("fields").children;
  if (boxes.length !== shown.length || boxes.some((box, at) => box !== shown[at])) {
    fill(byId("fields"), boxes);
  }
}

export const focusFields = () => fields[0].control.focus();
export const filledFields = () => fields.filter((each) => each.value().trim());
export const textFields = () => fields.filter(({ kind }) => kind === "text");

/** The values by attribute, or null if there are none. */
export function readInput() {
  const entries = filledFields().map((each) => [each.name, each.value()]);
  return entries.length ? Object.fromEntries(entries) : null;
}

let made = 0;

function field(name, kind) {
  const id = `field-${++made}`;
  const parts = kind === "text" ? textBox(id) : valueBox(id, kind);
  const label = element("label", { htmlFor: id }, name === "text" ? "Text" : name);
  const box = element("div", { className: `field ${kind}` }, label, parts.nodes);
  // Half an emoji, left by a careless paste, is not valid in JSON.
  const value = () => parts.control.value.replace(/\p{Surrogate}/gu, "\ufffd");
  return { name, kind, box, value, ...parts };
}

/** A textarea cannot mark words, so a copy of its text lies behind it, and sets its height. */
function textBox(id) {
  const control = element("textarea", { id, dir: "auto", spellcheck: false });
  const backdrop = element("div", { className: "backdrop", dir: "auto", ariaHidden: "true" });
  control.oninput = () => backdrop.replaceChildren(control.value);
  return { control, backdrop, nodes: [element("div", { className: "editor" }, backdrop, control)] };
}

function valueBox(id, kind) {
  const control = element("input", { id, autocomplete: "off" });
  const choices = element("datalist", { id: `${id}-choices` });
  if (kind === "number") control.placeholder = "a number";
  else control.setAttribute("list", choices.id);
  return { control, choices, nodes: [control, choices] };
}
