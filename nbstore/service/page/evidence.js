// Why the first label leads another: the input coloured by its evidence, and the figures.

import { byId, element, fill, indexes, marked, named, offer } from "./dom.js";

const REASONS_AT_FIRST = 5;
const REASONS = 20;
const FAINTEST = 0.04; // of the strongest lead
const LONGEST_PLAIN = 200; // characters
const NOTICEABLE = 0.1; // in log odds
const DECISIVE = 1; // in log odds: no weaker lead gets the full colour

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** The label that was chosen to compare with or, among tags, to explain. Null if none was. */
export const rival = () => byId("against").value || null;

export function showRivals(model) {
  const labels = Object.keys(model?.classes ?? {});
  const [prompt, blank] = model?.tags ? ["Explain", "the likeliest"] : ["Compare with", "the runner-up"];
  offer(byId("against"), ["", ...labels]);
  fill(byId("against").options[0], [blank]);
  fill(byId("against").labels[0], [prompt]);
  byId("comparing").hidden = labels.length < (model?.tags ? 2 : 3);
}

/** `compared` are a label and the one that it is set against. A tag is set against its absence. */
export function showEvidence(input, prediction, compared, leftOut) {
  const labels = prediction?.labels ? [compared[0], `not ${compared[0]}`] : compared;
  const isExplained = prediction?.known && compared.length > 0 && labels.length > 1;
  byId("explaining").hidden = byId("reasoning").hidden = !isExplained;
  if (!isExplained) return;
  const terms = prediction.explanation.terms.map((term) => ({ ...term, lead: lead(term, compared) }));
  const weighed = Object.entries(input).map(([name, value]) => (
    { name, value, parts: weigh(value, termsOf(name, terms)) }
  ));
  const strongest = weighed
    .flatMap(({ parts }) => parts.map((part) => Math.abs(part.lead)))
    .filter(Number.isFinite)
    .reduce((a, b) => Math.max(a, b), DECISIVE);

  const isFaint = ({ lead }) => !(Math.abs(lead) / strongest >= FAINTEST);

  function colour({ lead }, text) {
    const title = `${figure(Math.abs(lead))} for ${labels[lead > 0 ? 0 : 1]}`;
    const mark = element("mark", { className: side(lead), title }, text);
    mark.style.setProperty("--strength", Math.min(Math.abs(lead) / strongest, 1));
    return mark;
  }

  const line = ({ name, value, parts }) =>
    element(
      "p",
      { dir: "auto" },
      name === "text" ? [] : element("b", {}, named(name), ": "),
      marked(value, parts.filter((part) => !isFaint(part)), colour).flatMap(fold),
      leftOut.includes(name) ? [" ", element("span", { className: "badge" }, "left out")] : [],
    );

  const key = (label, at) => element("mark", { className: side(1 - at) }, "for ", named(label));
  fill(byId("legend"), labels.map(key));
  byId("evidence").replaceChildren(...weighed.map(line));
  showReasons(terms, labels);
}

/** Of a long stretch that says nothing, such as a mail's route, only the two ends are shown. */
function fold(node) {
  if (typeof node !== "string" || node.length <= LONGEST_PLAIN) return node;
  const [start] = node.match(/^.{0,30}(?=\s)|/su);
  const [end] = node.slice(-30).match(/\s.*|$/s);
  return [start, element("span", { className: "hint" }, " […] "), end];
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
  if (second === undefined) return shares[first] ?? 0;
  return (shares[first] ?? -Infinity) - (shares[second] ?? -Infinity) || 0;
}

/** The strongest terms. The prior has no word to colour, so it is among them if it counts at all. */
function showReasons(terms, labels) {
  const byStrength = (a, b) => Math.abs(b.lead) - Math.abs(a.lead);
  const isPrior = ({ attribute, feature }) => attribute === null && feature === "(prior)";
  const comesFirst = (term) => isPrior(term) && Math.abs(term.lead) >= NOTICEABLE;
  const ranked = terms.toSorted((a, b) => comesFirst(b) - comesFirst(a) || byStrength(a, b));

  function name(term) {
    if (isPrior(term)) return element("i", {}, "how common the label is (prior)");
    const { attribute, feature } = term;
    return named([null, "text"].includes(attribute) ? feature : `${attribute}: ${feature}`);
  }

  const speaksFor = ({ lead }) =>
    lead ? element("mark", { className: side(lead) }, named(labels[lead > 0 ? 0 : 1])) : "neither";

  function draw() {
    const isOpen = byId("more-reasons").ariaExpanded === "true";
    const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
    const rows = ranked
      .slice(0, isOpen ? REASONS : REASONS_AT_FIRST)
      .sort(byStrength)
      .map((term) => row("td", [name(term), speaksFor(term), figure(Math.abs(term.lead))]));
    fill(byId("features"), [row("th", ["Feature", "Speaks for", "Log odds"]), ...rows]);
    byId("more-reasons").hidden = ranked.length <= REASONS_AT_FIRST;
    fill(byId("more-reasons"), [isOpen ? "Show fewer" : "Show more"]);
    byId("more-reasons").onclick = () => {
      byId("more-reasons").ariaExpanded = String(!isOpen);
      draw();
    };
  }

  draw();
}

const side = (lead) => (lead > 0 ? "first" : "second");
const figure = (size) => (Number.isFinite(size) ? size.toFixed(2) : "∞");
