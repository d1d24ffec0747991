// Misspellings: marked where they were typed, and listed with their suggestions.

import { asNote, call, inOrder } from "./api.js";
import { change, defineChanges, showChanges } from "./changes.js";
import {
  button, buttonNear, byId, element, fill, indexes, marked, offerModels, plural, rememberChoice,
} from "./dom.js";
import { retype, textFields } from "./fields.js";
import { defineWrite, isWaiting, write } from "./writes.js";

const LISTED_AT_FIRST = 10;
const SUGGESTIONS = 3;
const FAR_FETCHED = 0.01; // of the best suggestion's probability

let lexicons = [];
let listsAll = false;

const lexicon = () => byId("lexicon").value;

export function showLexicons(listed = lexicons) {
  lexicons = listed;
  offerModels(byId("lexicon"), lexicons.map(({ name }) => name));
  byId("lexicon").hidden = byId("strictness").hidden = !lexicons.length;
  byId("english").hidden = lexicons.some(({ name, english }) => english && name === lexicon());
}

const ask = inOrder(async (fields) => {
  if (!lexicon()) return { note: "There is no word list to check against yet." };
  if (!fields.length) return { note: "Misspellings are marked as you type." };
  return Promise.all(fields.map(check)).then((lists) => ({ found: lists.flat() }), asNote);
});

async function check(field) {
  const text = field.value();
  const body = { lexicon: lexicon(), text, top: SUGGESTIONS, strict: byId("strict").checked };
  const { misspellings } = await call("check", body);
  const index = indexes(text);
  return misspellings.map(({ start, end, ...rest }) => (
    { ...rest, field, text, start: index[start], end: index[end] }
  ));
}

export async function showSpelling() {
  const fields = textFields();
  byId("spelling").hidden = !fields.length;
  const outcome = await ask(fields.filter((field) => field.value().trim()));
  const { found = [], note } = outcome ?? {};
  if (outcome && found.every(isCurrent)) draw(found, note);
}

function draw(found, note) {
  const fields = textFields();
  for (const field of fields) {
    const own = found.filter((each) => each.field === field);
    const nodes = marked(field.value(), own, (_, word) => element("u", {}, word));
    field.backdrop.replaceChildren(element("span", {}, nodes));
  }
  byId("spelling-news").textContent = note ?? summary(found);
  listsAll &&= found.length > LISTED_AT_FIRST;
  const listed = found.slice(0, listsAll ? Infinity : LISTED_AT_FIRST);
  fill(byId("misspellings"), listed.map((each) => row(each, found)));
  byId("list-all").hidden = listsAll || found.length <= LISTED_AT_FIRST;
  byId("list-all").textContent = `Show all ${found.length.toLocaleString("en")}`;
  const clear = found.filter(({ replacement }) => replacement !== null);
  byId("correct").hidden = !clear.length || found.length < 2;
  byId("correct").onclick = () => fields.forEach((field) => correct(field, clear));
}

/** All of a field's replacements are one edit, so that one Ctrl+Z takes them back. */
function correct(field, misspellings) {
  const own = misspellings.filter((each) => each.field === field && isCurrent(each));
  if (own.length) retype(field, marked(field.value(), own, (each) => each.replacement).join(""));
}

function summary(found) {
  const kind = byId("strict").checked ? "unknown word" : "probable typo";
  if (found.length) return `${plural(found.length, kind)}.`;
  return "Nothing to mark. Names, code and words in other scripts may have been passed over.";
}

const isCurrent = ({ field, text }) => field.value() === text;

function row(misspelling, found) {
  const { word, suggestions } = misspelling;
  const likely = suggestions.filter((s) => s.probability >= FAR_FETCHED * suggestions[0].probability);
  const replacements = likely.map(({ word: right }) =>
    button(right, (click) => replace(misspelling, right, found, click), {
      key: right,
      ariaLabel: `Replace ${word} with ${right}`,
    }),
  );
  const add = () => change({ kind: "word", model: lexicon(), id: word }, "added");
  const accept = button("Add word", add, {
    className: "writes quiet",
    ariaLabel: `Add word ${word} to the lexicon`,
  });
  return element("li", { key: word }, element("u", {}, word), replacements, accept);
}

/** The rest of the list is moved along at once, so that the next one can be accepted at once. */
function replace(misspelling, right, found, click) {
  if (!isCurrent(misspelling)) return;
  const { field, start, end } = misspelling;
  retype(field, right, start, end);
  const rest = found.filter((each) => each !== misspelling).map((each) => {
    if (each.field !== field) return each;
    const shift = each.start > start ? right.length - (end - start) : 0;
    return { ...each, text: field.value(), start: each.start + shift, end: each.end + shift };
  });
  draw(rest);
  const isByKeyboard = click.detail === 0;
  if (isByKeyboard) buttonNear(byId("misspellings"), found.indexOf(misspelling))?.focus();
}

const MARKING = { added: "words/add", banned: "words/ban" };

defineChanges("word", {
  select: byId("lexicon"),
  list: byId("added"),
  read: (lexicon, words) => call("words/marks", { lexicon, words }),
  send: ({ model, id }, mark) => call(MARKING[mark] ?? "words/unmark", { lexicon: model, words: [id] }),
  describe: ({ id }, mark) => (mark === "added" ? `Adding “${id}”` : `Taking “${id}” back`),
  row: ({ id }, mark, undo) =>
    mark === "added" && [
      element("p", {}, `Added “${id}”.`),
      button("Take back", undo, { ariaLabel: `Take back the word ${id}` }),
    ],
});

defineWrite("english", (job, sending) => {
  sending();
  return call("words/english", { lexicon: job.lexicon });
});

byId("lexicon").onchange = () => {
  rememberChoice(byId("lexicon"));
  showLexicons();
  showChanges();
  showSpelling();
};

byId("strict").onchange = showSpelling;

byId("list-all").onclick = () => {
  listsAll = true;
  byId("spelling").focus({ preventScroll: true }); // the button is about to go
  showSpelling();
};

byId("english").onclick = () => {
  const job = { key: "english", action: "english", lexicon: lexicon() || "default" };
  if (!isWaiting(job.key)) write({ ...job, doing: "Loading the English list" });
};
