// Lessons. An input's id follows from its content, so it counts once, whichever tab teaches it.

import { Refusal, call } from "./api.js";
import { classify } from "./asking.js";
import { change, defineChanges } from "./changes.js";
import { button, byId, element, fill, named, same } from "./dom.js";
import { readInput } from "./fields.js";
import { titleOf } from "./titles.js";
import { Objection } from "./writes.js";

export function lessonOf(model, input) {
  // Only values other than texts can be unusable, and only to a classifier that has learned.
  const hasValues = model.records && Object.keys(input).some((n) => model.attributes[n] !== "text");
  const attributes = hasValues ? model.attributes : null;
  return { kind: "lesson", model: model.name, id: idOf(input), input, attributes };
}

/** Inputs that differ only in their spacing are one. */
function idOf(input) {
  const tidy = (value) => value.normalize("NFC").trim().replace(/\s+/g, " ");
  const content = JSON.stringify(Object.keys(input).sort().map((name) => [name, tidy(input[name])]));
  // This is 128-bit FNV-1a, as crypto.subtle is missing from pages that come over plain HTTP.
  let hash = 0x6c62272e07bb014262b821756295c58dn;
  for (const byte of new TextEncoder().encode(content)) {
    hash = BigInt.asUintN(128, (hash ^ BigInt(byte)) * 0x1000000000000000000013bn);
  }
  return `page-${hash.toString(16)}`;
}

/** Teach what the fields hold now a label, or a sorted list of tags. False if there is nothing. */
export function teach(model, label) {
  const input = readInput();
  const lack = model ? "Type an example" : "Name a classifier";
  if (model && input) change(lessonOf(model, input), label);
  else fill(byId("news"), [`${lack} first, then teach its label.`]);
  return Boolean(model && input);
}

/** A slip in a value would be learned as a new value, so that takes a click of its own. */
async function vet({ subject: { model, input, attributes }, isConfirmed }) {
  if (!attributes || isConfirmed) return;
  const asked = classify({ name: model, attributes }, input, { top: 1 });
  const { note, doubts } = await asked.catch((error) => {
    if (error.isTemporary) throw error;
    return { doubts: [] }; // it has been emptied since, or the write will be refused as well
  });
  if (note) throw new Objection(note);
  if (!doubts.length) return;
  const values = doubts.map(({ name }) => `“${input[name].trim()}” for ${name}`).join(" or ");
  const override = `Teach it with the new ${doubts.length > 1 ? "values" : "value"}`;
  throw new Objection(`The classifier has not seen ${values}.`, override);
}

async function send({ model, id, input }, label) {
  if (label === null) return call("forget", { model, ids: [id] });
  const tags = Array.isArray(label);
  const { unusable } = await call("ingest", { model, records: [{ id, input, label }], tags });
  if (unusable) throw new Refusal(422, `“${label}” stands for no label; type another.`);
}

async function read(model, ids) {
  const found = await call("labels", { model, ids });
  for (const label of Object.values(found)) if (Array.isArray(label)) label.sort();
  return found;
}

const inWords = (label) => [label].flat().join(", ") || "no labels";

function announce(isUndo, before, value) {
  const say = (start, end) => fill(byId("news"), [start, named(inWords(value)), end]);
  if (value === null) fill(byId("news"), ["Undone."]);
  else if (isUndo) say("Undone: it is ", " again.");
  else say(before === null || same(before, value) ? "Taught as " : "Corrected to ", ".");
}

defineChanges("lesson", {
  select: byId("model"),
  list: byId("lessons"),
  read,
  send,
  vet,
  announce,
  describe: ({ input }, label, isUndo) =>
    isUndo ? `Undoing “${titleOf(input)}”` : `Teaching “${titleOf(input)}” as ${inWords(label)}`,
  row: ({ input }, label, undo) => [
    element("p", {}, named(inWords(label), { className: "badge" }), " ", named(titleOf(input))),
    button("Undo", undo, { ariaLabel: `Undo teaching that “${titleOf(input)}” is ${inWords(label)}` }),
  ],
});
