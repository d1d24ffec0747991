// Which known labels or values a typed one may mean.

const LETTERS_FOR_EACH_SLIP = 4;

const wordsOf = (name) => name.normalize("NFKC").toLowerCase().split(/[\s_/-]+/).filter(Boolean);

const isNear = (a, b) => slips(a, b) <= Math.max(1, Math.floor(a.length / LETTERS_FOR_EACH_SLIP));

/** From the strictest on. Each is given the typed words and a name's words. */
const MATCHES = [
  (typed, words) => typed.every((each) => words.some((word) => word.startsWith(each))),
  (typed, words) => typed.every((each) => words.join("").includes(each)),
  (typed, words) => isNear(typed.join(""), words.join("")),
  (typed, words) => typed.every((each) => words.some((word) => isNear(each, word))),
];

/** The names that match in the strictest way that any does, shortest first. */
export function similar(typed, names) {
  for (const matches of MATCHES) {
    const found = names.filter((name) => matches(wordsOf(typed), wordsOf(name)));
    if (found.length) return typed ? found.sort((a, b) => a.length - b.length) : found;
  }
  return [];
}

/** How many letters must be added, dropped, changed or swapped to make one word of another. */
function slips(a, b) {
  let [twoAbove, above] = [[], Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const changed = above[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1);
      row[j] = Math.min(above[j] + 1, row[j - 1] + 1, changed, isSwap ? twoAbove[j - 2] + 1 : Infinity);
    }
    [twoAbove, above] = [above, row];
  }
  return above[b.length];
}
