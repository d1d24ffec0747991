// Misspellings: marked where they were typed, and listed with their suggestions.

import { Refusal, action, call, newestOnly } from "./api.js";
import { byId, element, fill, marked, offer, plural } from "./dom.js";
import { textFields } from "./fields.js";

const LISTED = 10;
const SUGGESTIONS = 3;
const FAR_FETCHED = 0.01; // of the best suggestion's probability

const lexicon = () => byId("lexicon").value;

export function showLexicons(lexicons) {
  offer(byId("lexicon"), lexicons.map(({ name }) => name), lexicon());
  byId("lexicon").hidden = !lexicons.length;
  byId("english").hidden = lexicons.length > 0;
}

const ask = newestOnly(async (fields) => {
  if (!lexicon()) return { found: [], note: "There is no word list to check against yet." };
  if (!fields.length) return { found: [], note: "Misspellings are marked as you type." };
  try {
    return { found: (await Promise.all(fields.map(check))).flat() };
  } catch (error) {
    if (!(error instanceof Refusal) || error.status === 401) throw error;
    return { found: [], note: error.message };
  }
});

async function check(field) {
  const text = field.value();
  const { misspellings } = await call("check", { lexicon: lexicon(), text, top: SUGGESTIONS });
  // The service counts code points, and JavaScript counts an emoji as two.
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return misspellings.map(({ start, end, ...rest }) => (
    { ...rest, field, text, start: offsets[start], end: offsets[end] }
  ));
}

export async function showSpelling() {
  const fields = textFields();
  byId("spelling").hidden = !fields.length;
  const outcome = await ask(fields.filter((field) => field.value().trim()));
  if (!outcome?.found.every(isCurrent)) return;
  const { found, note } = outcome;
  for (const field of fields) {
    const own = found.filter((each) => each.field === field);
    const nodes = marked(field.value(), own, (_, word) => element("u", {}, word));
    fill(field.backdrop, [element("span", {}, nodes)]);
  }
  byId("spelling-news").textContent =
    note ?? (found.length ? `${plural(found.length, "unknown word")}.` : "Every word is known.");
  fill(byId("misspellings"), found.slice(0, LISTED).map(row));
  byId("correct").hidden = found.length < 2;
}

const isCurrent = ({ field, text }) => field.value() === text;

function row(misspelling) {
  const { word, suggestions } = misspelling;
  const likely = suggestions.filter((s) => s.probability >= FAR_FETCHED * suggestions[0].probability);
  const buttons = likely.map(({ word: right }) => {
    const onclick = () => replace(misspelling, right);
    return element("button", { onclick, ariaLabel: `Replace ${word} with ${right}` }, right);
  });
  const add = {
    className: "writes quiet",
    ariaLabel: `Add word ${word} to the lexicon`,
    onclick: action(() => write("words/add", { lexicon: lexicon(), words: [word] })),
  };
  return element("li", {}, element("u", {}, word), buttons, element("button", add, "Add word"));
}

function replace(misspelling, right) {
  const { field, text, start, end } = misspelling;
  if (isCurrent(misspelling)) retype(field, text.slice(0, start) + right + text.slice(end));
}

function retype({ control }, text) {
  control.value = text;
  control.dispatchEvent(new Event("input", { bubbles: true }));
  byId("spelling-news").focus(); // the button is about to go
}

async function write(path, body) {
  await call(path, body);
  byId("spelling-news").focus();
  document.dispatchEvent(new Event("models-changed"));
}

byId("lexicon").onchange = action(showSpelling);

byId("english").onclick = action(() => {
  byId("spelling-news").textContent = "Loading the list, which takes a few seconds…";
  return write("words/english", {});
});

byId("correct").onclick = action(async () => {
  for (const field of textFields()) {
    const text = field.value();
    const correction = await call("correct", { lexicon: lexicon(), text });
    if (isCurrent({ field, text })) retype(field, correction.text);
  }
});
