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

/** Teach what the fields hold now. Gives false if there is nothing to teach. */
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
  const { unusable } = await call("ingest", { model, records: [{ id, input, label }] });
  if (unusable) throw new Refusal(422, `“${label}” stands for no label; type another.`);
}

function announce(isUndo, before, value) {
  const say = (...news) => fill(byId("news"), news);
  if (value === null) say("Undone.");
  else if (isUndo) say("Undone: it is ", named(value), " again.");
  else say(before === null || same(before, value) ? "Taught as " : "Corrected to ", named(value), ".");
}

defineChanges("lesson", {
  select: byId("model"),
  list: byId("lessons"),
  read: (model, ids) => call("labels", { model, ids }),
  send,
  vet,
  announce,
  describe: ({ input }, label, isUndo) =>
    isUndo ? `Undoing “${titleOf(input)}”` : `Teaching “${titleOf(input)}” as ${label}`,
  row: ({ input }, label, undo) => [
    element("p", {}, named(label, { className: "badge" }), " ", named(titleOf(input))),
    button("Undo", undo, { ariaLabel: `Undo teaching that “${titleOf(input)}” is ${label}` }),
  ],
});
