// Typing a label. Enter teaches or ticks one that exists; making another takes a click of its own.

import { button, byId, element, fill, named } from "./dom.js";
import { similar } from "./similar.js";
import { tick } from "./tags.js";
import { teach } from "./teaching.js";

let model;
/** Whether every label is listed although nothing is typed. */
let listsAll = false;

/** The label as the service will store it. */
const typed = () => byId("label").value.normalize("NFC").trim();
const labels = () => Object.keys(model?.classes ?? {});

export function showLabels(chosen) {
  if (model && chosen?.name !== model.name) clear();
  model = chosen;
  showChoices();
}

function clear() {
  byId("label").value = "";
  listsAll = false;
}

function showChoices() {
  const label = typed();
  const isOpen = labels().length > 0 && (label || listsAll);
  const matches = isOpen ? similar(label, labels()) : [];
  const choice = (each) => element("li", { key: each }, button(named(each), () => choose(each)));
  fill(byId("label-choices"), matches.map(choice));

  const isNew = isOpen && label && !existing(label);
  const advice = matches.length ? "Choose one of these, or make it." : "Check it, or make it.";
  fill(byId("label-hint"), isNew ? ["There is no label “", named(label), `”. ${advice}`] : []);
  byId("make-label").hidden = !isNew;
  fill(byId("make-label"), ["Make the new label “", named(label), "”"]);
}

/** A label that was merged into another stands for that one. */
function existing(label) {
  if (Object.hasOwn(model?.aliases ?? {}, label)) return model.aliases[label];
  return labels().includes(label) ? label : undefined;
}

function choose(label) {
  if (!(model?.tags ? tick(label) : teach(model, label))) return;
  clear();
  byId("label").focus({ preventScroll: true });
  showChoices();
}

byId("label").oninput = () => {
  listsAll = false;
  showChoices();
};

byId("make-label").onclick = () => choose(typed());

byId("new-label").onsubmit = (event) => {
  event.preventDefault();
  // A classifier's first label cannot be a slip for another.
  const label = labels().length ? existing(typed()) : typed();
  if (label) return choose(label);
  listsAll = !typed() && !listsAll;
  showChoices();
  byId("new-label").scrollIntoView({ block: "nearest" });
};
