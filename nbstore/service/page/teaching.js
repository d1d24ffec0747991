// Teaching and undoing. An input keeps one id, so it counts once, under its latest label.

import { Refusal, call } from "./api.js";
import { button, byId, element, fill, named } from "./dom.js";
import { readInput } from "./fields.js";
import { isWaiting, write } from "./writes.js";

const EXCERPT_CHARACTERS = 100;

/** Oldest first. Each is {model, input, id, labels}, with the labels that it has had in turn. */
const lessons = new Map(JSON.parse(sessionStorage.getItem("nbstore-lessons")) ?? []);
let shownModel;

/** Inputs that differ only in their spacing are one. */
function keyOf(model, input) {
  const tidy = (value) => value.normalize("NFC").trim().replace(/\s+/g, " ");
  const names = Object.keys(input ?? {}).sort();
  return JSON.stringify([model, names.map((name) => [name, tidy(input[name])])]);
}

export const taughtLabel = (model, input) => lessons.get(keyOf(model, input))?.labels.at(-1);

/** Teach what the fields hold now. Gives false if there is nothing to teach. */
export function teach(model, label) {
  const input = readInput();
  if (!model || !input) {
    const lack = model ? "Type an example" : "Name a classifier";
    byId("news").textContent = `${lack} first, then teach its label.`;
    return false;
  }
  const key = keyOf(model, input);
  // The id is kept before it is sent: if the answer is lost, the retry must use the same one.
  if (!lessons.has(key)) lessons.set(key, { model, input, id: newId(), labels: [] });
  const lesson = lessons.get(key);
  keep();

  async function work() {
    const before = lesson.labels.at(-1);
    await send(lesson, label);
    if (label !== before) lesson.labels.push(label);
    lessons.delete(key);
    lessons.set(key, lesson); // now the latest
    announce(before && before !== label ? "Corrected to " : "Taught as ", named(label), ".");
  }

  const failure = `Teaching “${excerpt(lesson)}” as ${label} failed.`;
  write({ key: lesson.id, doing: "Saving the lesson", failure, work });
  return true;
}

function undo(lesson) {
  if (isWaiting(lesson.id)) return;

  async function work() {
    const earlier = lesson.labels.at(-2);
    await (earlier ? send(lesson, earlier) : forget(lesson));
    lesson.labels.pop();
    if (earlier) announce("Undone: it is ", named(earlier), " again.");
    else announce("Undone.");
  }

  write({ key: lesson.id, doing: "Undoing", failure: `Undoing “${excerpt(lesson)}” failed.`, work });
}

async function send({ model, id, input }, label) {
  const { unusable } = await call("ingest", { model, records: [{ id, input, label }] });
  if (unusable) throw new Refusal(422, `“${label}” stands for no label; type another.`);
}

async function forget({ model, id }) {
  await call("forget", { model, ids: [id] }).catch((error) => {
    if (error.status !== 404) throw error; // else it is gone already
  });
}

// crypto.randomUUID is missing from pages that come over plain HTTP from another machine.
const newId = () => `page-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

function announce(...news) {
  fill(byId("news"), news);
  keep();
  showLessons(shownModel);
}

function keep() {
  try {
    sessionStorage.setItem("nbstore-lessons", JSON.stringify([...lessons]));
  } catch {
    // They are too large to store, so they last only until a reload. Older ones would mislead.
    sessionStorage.removeItem("nbstore-lessons");
  }
}

export function showLessons(model) {
  shownModel = model;
  const taught = [...lessons.values()].filter((each) => each.model === model && each.labels.length);
  fill(byId("lessons"), taught.reverse().map(row));
}

function excerpt({ input }) {
  const text = Object.values(input).join(", ").trim();
  if (text.length <= EXCERPT_CHARACTERS) return text;
  return `${text.slice(0, EXCERPT_CHARACTERS).replace(/\s+\S*$/, "")}…`;
}

function row(lesson) {
  const label = lesson.labels.at(-1);
  const ariaLabel = `Undo teaching that “${excerpt(lesson)}” is ${label}`;
  return element(
    "li",
    {},
    element("p", {}, named(label, { className: "badge" }), " ", named(excerpt(lesson))),
    button("Undo", () => undo(lesson), { key: lesson.id, ariaLabel }),
  );
}
