// Putting an input to a classifier, and finding the values that it cannot use.

import { call } from "./api.js";

const THOUSANDS_OR_FRACTION = /^(\D*[1-9]\d{0,2})[.,](\d{3}\D*)$/;

/**
 * Gives {prediction, leftOut, doubts}. A doubt is {name, remark}, about one value. One about a
 * number also has `readings`, the numbers that may be meant, and then there is no prediction.
 */
export async function classify(model, input, options) {
  const ofKind = (kind) => Object.keys(input).filter((name) => model.attributes[name] === kind);
  try {
    const prediction = await call("classify", { model: model.name, input, explain: true, ...options });
    const used = new Set(prediction.explanation.terms.map(({ attribute }) => attribute));
    const leftOut = Object.keys(input).filter((name) => !used.has(name));
    const unseen = ofKind("category").filter((name) => leftOut.includes(name));
    return { prediction, leftOut, doubts: unseen.map((name) => unseenValue(name, input[name].trim())) };
  } catch (error) {
    // Only the service knows what counts as a number, so each is put to it alone.
    const names = error.status === 422 ? ofKind("number") : [];
    const answers = await Promise.allSettled(
      names.map((name) => call("classify", { model: model.name, input: { [name]: input[name] } })),
    );
    const refused = names.filter((_, at) => answers[at].reason?.status === 422);
    if (!refused.length) throw error;
    const note = `Enter a number for ${refused.join(" and ")}.`;
    return { note, doubts: refused.map((name) => badNumber(name, input[name].trim())) };
  }
}

const unseenValue = (name, typed) => (
  { name, remark: `Left out: the classifier has not seen “${typed}”.` }
);

function badNumber(name, typed) {
  const [, before, after] = typed.match(THOUSANDS_OR_FRACTION) ?? [];
  if (!before) {
    return { name, remark: `“${typed}” is not a number. Enter one as in 1234.5.`, readings: [] };
  }
  const readings = [before + after, `${before}.${after}`];
  return { name, remark: `“${typed}” can be read in two ways.`, readings };
}
