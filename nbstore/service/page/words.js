// Traces a text's features back to its words, and shares each one's lead among them.

// These follow the built-in extractors. A plugin's features count where they look like theirs.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{Script=${script}}`)
  .join("");
const LETTER = "[\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}]";
const TOKEN = new RegExp(`[${UNSPACED}]\\p{M}*|(?:(?![${UNSPACED}])${LETTER})+|\\S`, "gu");
const STEM = 4;
const LONGEST_RUN = 5;

/** Each word or mark as {start, end, lead}, given each feature's lead in a Map. */
export function weighWords(text, leads, extractor) {
  const words = [...text.matchAll(TOKEN)].map((match) => ({
    start: match.index,
    end: match.index + match[0].length,
    form: match[0].normalize("NFC").toLowerCase().replace(/[‘’]/, "'").replace(/[“”]/, '"'),
    lead: 0,
  }));
  const sharers = new Map([...leads.keys()].map((feature) => [feature, []]));
  for (const [feature, ...parts] of (FEATURES[extractor] ?? wordFeatures)(words)) {
    sharers.get(feature)?.push(...parts.filter((part) => "lead" in part));
  }
  for (const [feature, parts] of sharers) {
    for (const word of parts) word.lead += leads.get(feature) / parts.length;
  }
  return words;
}

// Each generator gives a possible feature, then the words that it is made of.

function* wordFeatures(words) {
  const padded = [{ form: "<s>" }, ...words, { form: "</s>" }];
  const opening = padded.slice(0, 3);
  yield [opening.map((word) => word.form).join(" "), ...opening];
  for (const [at, word] of padded.entries()) {
    const [next, afterNext] = padded.slice(at + 1, at + 3);
    yield [word.form, word];
    yield [`${[...word.form].slice(0, STEM).join("")}…`, word];
    if (next) yield [`${word.form} ${next.form}`, word, next];
    if (afterNext) yield [`${word.form} _ ${afterNext.form}`, word, afterNext];
  }
}

function* characterFeatures(words) {
  const space = { character: " ", word: {} };
  const characters = words.flatMap((word, at) => [
    ...(words[at - 1]?.end === word.start ? [] : [space]),
    ...[...word.form].map((character) => ({ character, word })),
  ]);
  characters.push(space);
  for (let start = 0; start < characters.length; start++) {
    for (let end = start + 2; end <= Math.min(start + LONGEST_RUN, characters.length); end++) {
      const run = characters.slice(start, end);
      yield [run.map((each) => each.character).join(""), ...run.map((each) => each.word)];
    }
  }
}

/** A word in a header is also counted under the header's name, as in `subject:prize`. */
function* mailFeatures(words) {
  let header;
  for (const [at, word] of words.entries()) {
    if (words[at + 1]?.form === ":") header = word.form;
    yield [word.form, word];
    yield [`${header}:${word.form}`, word];
  }
}

const FEATURES = { chars: characterFeatures, email: mailFeatures };
