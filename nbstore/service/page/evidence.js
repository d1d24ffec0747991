// Why the first label leads another: the input coloured by its evidence, and the figures.

import { byId, element, fill, indexes, marked, named, offer } from "./dom.js";

const FEATURES_SHOWN = 12;
const FAINTEST = 0.04; // of the strongest lead
const DECISIVE = 1; // in log odds: no weaker lead gets the full colour

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** The label that was chosen to compare with, or null for the runner-up. */
export const rival = () => byId("against").value || null;

export function showRivals(model) {
  const labels = Object.keys(model?.classes ?? {});
  const chosen = rival();
  offer(byId("against"), ["", ...labels]);
  byId("against").options[0].text = "the runner-up";
  if (labels.includes(chosen)) byId("against").value = chosen;
  byId("comparing").hidden = labels.length < 3;
}

export function showEvidence(input, prediction, ranking, leftOut) {
  byId("explaining").hidden = !prediction?.known || ranking.length < 2;
  if (byId("explaining").hidden) return;
  const labels = [ranking[0], rival() && rival() !== ranking[0] ? rival() : ranking[1]];
  const terms = prediction.explanation.terms.map((term) => ({ ...term, lead: lead(term, labels) }));
  const weighed = Object.entries(input).map(([name, value]) => (
    { name, value, parts: weigh(value, termsOf(name, terms)) }
  ));
  const strongest = weighed
    .flatMap(({ parts }) => parts.map((part) => Math.abs(part.lead)))
    .filter(Number.isFinite)
    .reduce((a, b) => Math.max(a, b), DECISIVE);

  function colour({ lead }, text) {
    const strength = Math.min(Math.abs(lead) / strongest, 1);
    if (!(strength >= FAINTEST)) return text;
    const title = `${figure(Math.abs(lead))} for ${labels[lead > 0 ? 0 : 1]}`;
    const mark = element("mark", { className: side(lead), title }, text);
    mark.style.setProperty("--strength", strength);
    return mark;
  }

  const line = ({ name, value, parts }) =>
    element(
      "p",
      { dir: "auto" },
      name === "text" ? [] : element("b", {}, named(name), ": "),
      marked(value, parts, colour),
      leftOut.includes(name) ? [" ", element("span", { className: "badge" }, "left out")] : [],
    );

  const key = (label, at) => element("mark", { className: side(1 - at) }, "for ", named(label));
  fill(byId("legend"), labels.map(key));
  fill(byId("evidence"), weighed.map(line));
  showFeatures(terms, labels);
}

/** An attribute's own terms, and half of each pair that it is in, which is named as "x & y". */
function termsOf(name, terms) {
  return terms.flatMap((term) => {
    if (term.attribute === name) return [term];
    return term.attribute?.split(" & ").includes(name) ? [{ ...term, lead: term.lead / 2 }] : [];
  });
}

/** The parts of a value, as {start, end, lead}. A feature's lead is shared among its words. */
export function weigh(value, terms) {
  if (!terms.some(({ spans }) => spans.length)) {
    return [{ start: 0, end: value.length, lead: terms.reduce((sum, { lead }) => sum + lead, 0) }];
  }
  const words = [];
  const wordAt = new Array(value.length);
  for (const { segment, index } of segmenter.segment(value)) {
    if (!segment.trim()) continue;
    words.push({ start: index, end: index + segment.length, lead: 0 });
    wordAt.fill(words.at(-1), index, index + segment.length);
  }
  const index = indexes(value);
  for (const { spans, lead } of terms) {
    const covered = new Set(spans.flatMap(([start, end]) => wordAt.slice(index[start], index[end])));
    for (const word of covered) word.lead += lead / covered.size;
  }
  return words;
}

/** A share of null is a probability of zero, which rules its label out. */
function lead({ shares }, [first, second]) {
  return (shares[first] ?? -Infinity) - (shares[second] ?? -Infinity) || 0;
}

function showFeatures(terms, labels) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const strongest = terms.toSorted((a, b) => Math.abs(b.lead) - Math.abs(a.lead));
  const rows = strongest.slice(0, FEATURES_SHOWN).map(({ attribute, feature, lead }) =>
    row("td", [
      named([null, "text"].includes(attribute) ? feature : `${attribute}: ${feature}`),
      lead ? element("mark", { className: side(lead) }, named(labels[lead > 0 ? 0 : 1])) : "neither",
      figure(Math.abs(lead)),
    ]),
  );
  fill(byId("features"), [row("th", ["Feature", "Speaks for", "By"]), ...rows]);
}

const side = (lead) => (lead > 0 ? "first" : "second");
const figure = (size) => (Number.isFinite(size) ? size.toFixed(2) : "∞");
