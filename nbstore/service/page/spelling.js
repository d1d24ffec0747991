// Misspellings: marked where they were typed, and listed with their suggestions.

import { asNote, call, newestOnly } from "./api.js";
import { button, byId, element, fill, indexes, marked, offerModels, plural, rememberChoice } from "./dom.js";
import { retype, textFields } from "./fields.js";
import { isWaiting, write } from "./writes.js";

const LISTED_AT_FIRST = 10;
const SUGGESTIONS = 3;
const FAR_FETCHED = 0.01; // of the best suggestion's probability

let lexicons = [];
let listsAll = false;
/** The words that were added here, newest first, as {lexicon, word}. */
let added = [];

const lexicon = () => byId("lexicon").value;

export function showLexicons(listed = lexicons) {
  lexicons = listed;
  offerModels(byId("lexicon"), lexicons.map(({ name }) => name));
  byId("lexicon").hidden = byId("strictness").hidden = !lexicons.length;
  byId("english").hidden = lexicons.some(({ name, english }) => english && name === lexicon());
  fill(byId("added"), added.filter((each) => each.lexicon === lexicon()).map(addedRow));
}

const ask = newestOnly(async (fields) => {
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
  if (!outcome || !found.every(isCurrent)) return;
  for (const field of fields) {
    const own = found.filter((each) => each.field === field);
    const nodes = marked(field.value(), own, (_, word) => element("u", {}, word));
    fill(field.backdrop, [element("span", {}, nodes)]);
  }
  byId("spelling-news").textContent = note ?? summary(found);
  listsAll &&= found.length > LISTED_AT_FIRST;
  fill(byId("misspellings"), found.slice(0, listsAll ? Infinity : LISTED_AT_FIRST).map(row));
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

function row(misspelling) {
  const { word, suggestions, field, start, end } = misspelling;
  const likely = suggestions.filter((s) => s.probability >= FAR_FETCHED * suggestions[0].probability);
  const replacements = likely.map(({ word: right }) =>
    button(right, () => isCurrent(misspelling) && retype(field, right, start, end), {
      key: `${start} ${right}`,
      ariaLabel: `Replace ${word} with ${right}`,
    }),
  );
  const accept = button("Add word", () => add({ lexicon: lexicon(), word }), {
    className: "writes quiet",
    key: `add ${start} ${word}`,
    ariaLabel: `Add word ${word} to the lexicon`,
  });
  return element("li", {}, element("u", {}, word), replacements, accept);
}

function add(entry) {
  const key = JSON.stringify(entry);
  if (isWaiting(key)) return;

  async function work() {
    await call("words/add", { lexicon: entry.lexicon, words: [entry.word] });
    added = [entry, ...added.filter((each) => JSON.stringify(each) !== key)];
  }

  write({ key, doing: `Adding “${entry.word}”`, failure: `Adding “${entry.word}” failed.`, work });
}

function takeBack(entry) {
  const key = JSON.stringify(entry);
  if (isWaiting(key)) return;

  async function work() {
    await call("words/unmark", { lexicon: entry.lexicon, words: [entry.word] });
    added = added.filter((each) => each !== entry);
  }

  write({ key, doing: "Undoing", failure: `Taking “${entry.word}” back failed.`, work });
}

function addedRow(entry) {
  const properties = { key: entry.word, ariaLabel: `Take back the word ${entry.word}` };
  const undo = button("Take back", () => takeBack(entry), properties);
  return element("li", {}, element("p", {}, `Added “${entry.word}”.`), undo);
}

byId("lexicon").onchange = () => {
  rememberChoice(byId("lexicon"));
  showLexicons();
  showSpelling();
};

byId("strict").onchange = showSpelling;

byId("list-all").onclick = () => {
  listsAll = true;
  byId("spelling").focus({ preventScroll: true }); // the button is about to go
  showSpelling();
};

byId("english").onclick = () => {
  if (isWaiting("english")) return;
  const body = { lexicon: lexicon() || "default" };
  write({
    key: "english",
    doing: "Loading the English list, which takes a few seconds",
    failure: "Loading the English list failed.",
    work: () => call("words/english", body),
  });
};
