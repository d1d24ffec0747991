// Why the first label leads the second: the input coloured by its evidence, and the figures.

import { byId, element, fill, marked } from "./dom.js";
import { filledFields } from "./fields.js";
import { weighWords } from "./words.js";

const FEATURES_SHOWN = 12;
const FAINTEST = 0.04; // of the strongest lead
const DECISIVE = 1; // in log odds: no weaker lead gets the full colour

export function showEvidence(prediction, labels, extractor) {
  byId("explaining").hidden = !prediction?.known || labels.length < 2;
  if (byId("explaining").hidden) return;
  const terms = prediction.explanation.terms.map((term) => ({ ...term, lead: lead(term, labels) }));
  const weighed = filledFields().map((field) => [field, weigh(field, terms, extractor)]);
  const strongest = weighed
    .flatMap(([, spans]) => spans.map((span) => Math.abs(span.lead)))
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

  fill(byId("legend"), [
    element("mark", { className: "first" }, `for ${labels[0]}`),
    element("mark", { className: "second" }, `for ${labels[1]}`),
  ]);
  fill(
    byId("evidence"),
    weighed.map(([field, spans]) => {
      const name = field.name === "text" ? [] : element("b", {}, `${field.name}: `);
      return element("p", { dir: "auto" }, name, marked(field.value(), spans, colour));
    }),
  );
  showFeatures(terms.slice(0, FEATURES_SHOWN), labels);
}

function weigh(field, terms, extractor) {
  const own = terms.filter((term) => term.attribute === field.name);
  if (field.kind !== "text") return [{ start: 0, end: Infinity, lead: own[0]?.lead ?? 0 }];
  return weighWords(field.value(), new Map(own.map((t) => [t.feature, t.lead])), extractor);
}

/** A share of null is a probability of zero, which rules its label out. */
function lead({ shares }, [first, second]) {
  return (shares[first] ?? -Infinity) - (shares[second] ?? -Infinity) || 0;
}

function showFeatures(terms, labels) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const rows = terms.map(({ attribute, feature, lead }) =>
    row("td", [
      [null, "text"].includes(attribute) ? feature : `${attribute}: ${feature}`,
      lead ? element("mark", { className: side(lead) }, labels[lead > 0 ? 0 : 1]) : "neither",
      figure(Math.abs(lead)),
    ]),
  );
  fill(byId("features"), [row("th", ["Feature", "Speaks for", "By"]), ...rows]);
}

const side = (lead) => (lead > 0 ? "first" : "second");
const figure = (size) => (Number.isFinite(size) ? size.toFixed(2) : "∞");
