// Teaching and undoing. An input keeps one id, so it counts once, under its latest label.

import { Refusal, action, call } from "./api.js";
import { byId, element, fill } from "./dom.js";

const SHOWN = 5;

const lessons = new Map();
const keyOf = (model, input) => JSON.stringify([model, input]);

export const taughtLabel = (model, input) => lessons.get(keyOf(model, input))?.label;

export async function teach(model, input, label) {
  if (!model) throw new Refusal(0, "There is no classifier to teach; name a new one first.");
  if (!input) throw new Refusal(0, "There is nothing to teach; type an example first.");
  const key = keyOf(model, input);
  // The id is kept before it is sent: if the answer is lost, the retry must use the same one.
  if (!lessons.has(key)) lessons.set(key, { model, input, id: newId() });
  const lesson = lessons.get(key);
  await inTurn(async () => {
    const { unusable } = await call("ingest", { model, records: [{ id: lesson.id, input, label }] });
    if (unusable) throw new Refusal(0, `“${label}” stands for no label; type another.`);
    const news = lesson.label && lesson.label !== label ? "Corrected to" : "Taught as";
    lesson.label = label;
    lessons.delete(key);
    lessons.set(key, lesson); // now the latest
    announce(`${news} ${label}.`);
  });
}

function undo(lesson) {
  return inTurn(async () => {
    await call("forget", { model: lesson.model, ids: [lesson.id] }).catch((error) => {
      if (error.status !== 404) throw error; // else it is gone already
    });
    lesson.label = undefined;
    announce("Undone.");
    byId("news").focus(); // its button has gone
  });
}

let lastWrite = Promise.resolve();

/** Two quick clicks must reach the database in the order in which they were made. */
const inTurn = (write) => (lastWrite = lastWrite.then(write, write));

// crypto.randomUUID is missing from pages that come over plain HTTP from another machine.
const newId = () => `page-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

function announce(news) {
  byId("news").textContent = news;
  document.dispatchEvent(new Event("models-changed"));
}

export function showLessons(model) {
  const taught = [...lessons.values()].filter((lesson) => lesson.model === model && lesson.label);
  fill(byId("lessons"), taught.slice(-SHOWN).reverse().map(row));
}

function row(lesson) {
  const text = Object.values(lesson.input).join(", ").slice(0, 100);
  const onclick = action(() => undo(lesson));
  const ariaLabel = `Undo teaching that “${text}” is ${lesson.label}`;
  return element(
    "li",
    {},
    element("bdi", { className: "badge" }, lesson.label),
    element("bdi", { className: "excerpt" }, text),
    element("button", { key: lesson.id, onclick, ariaLabel }, "Undo"),
  );
}
