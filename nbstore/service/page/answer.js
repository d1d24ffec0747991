// The verdict, and a bar for each label, which teaches that label when it is clicked.

import { Refusal, action, call, newestOnly } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { showEvidence } from "./evidence.js";
import { readInput } from "./fields.js";
import { taughtLabel, teach } from "./teaching.js";

const BARS = 8;

const ask = newestOnly(async (model, input) => {
  if (!model) return { note: "There is no classifier yet." };
  if (!model.records) return { note: "It has learned nothing yet." };
  if (!input) return { note: "Type something to see what it makes of it." };
  try {
    const query = { model: model.name, input, top: BARS, explain: true };
    return { prediction: await call("classify", query) };
  } catch (error) {
    if (!(error instanceof Refusal) || error.status === 401) throw error;
    return { note: error.message }; // in place of an answer that no longer fits the input
  }
});

export async function showAnswer(model, readOnly) {
  const input = readInput();
  const outcome = await ask(model, input);
  if (!outcome) return;
  const { prediction, note } = outcome;
  const labels = prediction ? ranking(prediction) : [];
  const taught = model && taughtLabel(model.name, input);

  function bar(label) {
    const probability = prediction.probabilities[label];
    const button = element(
      "button",
      { className: "bar", key: label, disabled: readOnly, ariaPressed: String(label === taught) },
      element("bdi", {}, label),
      label === taught ? element("span", { className: "badge" }, "✓ taught") : [],
      element("span", { className: "figure" }, percent(probability)),
    );
    button.style.setProperty("--probability", probability);
    const choose = action(() => teach(model.name, readInput(), label));
    // By the second half of a double click, another label may have moved under the pointer.
    button.onclick = (click) => click.detail > 1 || choose();
    return element("li", {}, button);
  }

  fill(byId("verdict"), note ? [note] : verdict(prediction));
  fill(byId("bars"), labels.map(bar));
  byId("label-prompt").textContent = labels.length
    ? "To teach, click a label or type one"
    : "To teach, type a label";
  showEvidence(prediction, labels, model?.extractor);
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
  return [element("strong", {}, element("bdi", {}, label)), ` ${percent(probabilities[label])}`];
}

function percent(probability) {
  if (probability > 0 && probability < 0.001) return "<0.1%";
  if (probability < 1 && probability > 0.999) return ">99.9%";
  return `${(100 * probability).toFixed(1)}%`;
}
