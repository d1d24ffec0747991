// The verdict, and a bar for each label, which teaches that label when it is clicked.

import { asNote, call, newestOnly } from "./api.js";
import { button, byId, element, fill, named } from "./dom.js";
import { rival, showEvidence } from "./evidence.js";
import { numberNames, readInput, showRemarks } from "./fields.js";
import { taughtLabel, teach } from "./teaching.js";

const BARS = 8;

const ask = newestOnly(async (model, input) => {
  if (!model) return { note: "There is no classifier yet." };
  if (!model.records) return { note: "It has learned nothing yet." };
  if (!input) return { note: "Type something to see what it makes of it." };
  const query = { model: model.name, input, top: BARS, explain: true, against: rival() };
  try {
    return { prediction: await call("classify", query) };
  } catch (error) {
    const notNumbers = error.status === 422 ? await refusedNumbers(model, input) : [];
    if (!notNumbers.length) return asNote(error);
    return { notNumbers, note: `Enter a number for ${notNumbers.join(" and ")}.` };
  }
});

/** Only the service knows what counts as a number, so each is put to it alone. */
async function refusedNumbers(model, input) {
  const names = numberNames().filter((name) => Object.hasOwn(input, name));
  const answers = await Promise.allSettled(
    names.map((name) => call("classify", { model: model.name, input: { [name]: input[name] } })),
  );
  return names.filter((_, at) => answers[at].reason?.status === 422);
}

export async function showAnswer(model, readOnly) {
  const input = readInput();
  const outcome = await ask(model, input);
  if (!outcome) return;
  const { prediction, note, notNumbers = [] } = outcome;
  const labels = prediction ? ranking(prediction) : [];
  const taught = model && taughtLabel(model.name, input);

  function bar(label) {
    const probability = prediction.probabilities[label];
    const content = [
      named(label),
      ...(label === taught ? [element("span", { className: "badge" }, "✓ taught")] : []),
      element("span", { className: "figure" }, percent(probability)),
    ];
    const made = button(content, () => teach(model.name, label), {
      className: "bar",
      key: label,
      disabled: readOnly,
      ariaPressed: String(label === taught),
    });
    made.style.setProperty("--probability", probability);
    return element("li", {}, made);
  }

  for (const id of ["verdict", "short-verdict"]) fill(byId(id), note ? [note] : verdict(prediction));
  byId("short-verdict").classList.toggle("idle", !input);
  fill(byId("bars"), labels.map(bar));
  byId("label-prompt").textContent = labels.length
    ? "To teach, click a label or type one"
    : "To teach, type a label";
  const leftOut = prediction ? unusedNames(input, prediction) : [];
  showRemarks(notNumbers, leftOut);
  showEvidence(input, prediction, labels, leftOut);
}

function unusedNames(input, { explanation }) {
  const used = new Set(explanation.terms.map(({ attribute }) => attribute));
  return Object.keys(input).filter((name) => !used.has(name));
}

/** JavaScript reorders keys that look like numbers, so the service's order has to be found again. */
function ranking({ label, probabilities, explanation: { scores } }) {
  return Object.keys(probabilities).sort(
    (a, b) =>
      (b === label) - (a === label) || probabilities[b] - probabilities[a] || scores[b] - scores[a],
  );
}

function verdict({ label, probabilities, reason }) {
  if (label === null) return [`No label: ${reason}.`];
  return [element("strong", {}, named(label)), ` ${percent(probabilities[label])}`];
}

function percent(probability) {
  if (probability > 0 && probability < 0.001) return "<0.1%";
  if (probability < 1 && probability > 0.999) return ">99.9%";
  return `${(100 * probability).toFixed(1)}%`;
}

// Where the form is so long that the answer is out of sight, a short one stays in view.
new IntersectionObserver(
  (changes) => (byId("short-verdict").hidden = changes.at(-1).isIntersecting),
  { rootMargin: "100000px 0px 0px" }, // but not once the answer has been scrolled past
).observe(byId("verdict"));
