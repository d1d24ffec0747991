// The verdict, and a bar for each label, which teaches that label when it is clicked.

import { asNote, inOrder } from "./api.js";
import { classify } from "./asking.js";
import { keyOf, valueOf } from "./changes.js";
import { button, byId, element, fill, named, same } from "./dom.js";
import { rival, showEvidence } from "./evidence.js";
import { readInput, showRemarks } from "./fields.js";
import { lessonOf, teach } from "./teaching.js";
import { dropObjection } from "./writes.js";

const BARS = 8;

/** The answer in view: {question, model, readOnly, lesson, prediction, order, compared}. */
let shown = { order: [] };

const question = () => [byId("model").value, readInput()];
const isStale = () => !same(shown.question, question());

const ask = inOrder(async (model, input) => {
  if (!model) return { note: "There is no classifier yet." };
  if (!model.records) return { note: "It has learned nothing yet." };
  if (!input) return { note: "Type something to see what it makes of it." };
  return classify(model, input, { top: BARS, against: rival() }).catch(asNote);
});

/** An answer to another input, or of another classifier, is dimmed and cannot be taught. */
export function dimAnswer() {
  const wasStale = document.body.classList.contains("stale");
  const isJustEdited = isStale() && !wasStale && shown.model?.name === byId("model").value;
  if (isJustEdited && shown.lesson) dropObjection(keyOf(shown.lesson));
  document.body.classList.toggle("stale", isStale());
  byId("answering").ariaBusy = String(isStale());
  showBars();
}

export async function showAnswer(model, readOnly) {
  const [asked, input, against] = [question(), readInput(), rival()];
  dimAnswer();
  const outcome = await ask(model, input);
  if (!outcome || !same(asked, question())) return;
  const { prediction, note, doubts = [], leftOut = [] } = outcome;
  const labels = prediction ? ranking(prediction) : [];
  const compared = labels.slice(0, 2);
  if (labels.length && against && against !== labels[0]) compared[1] = against;

  // While the question stays, so do the bars: a second click must not meet another label.
  const places = isStale() ? [] : shown.order;
  if (isStale()) setVerdictHeight("");
  const order = [...new Set([...places.filter((label) => labels.includes(label)), ...labels])];
  const lesson = model && input && lessonOf(model, input);
  shown = { question: asked, model, readOnly, lesson, prediction, order, compared };

  for (const id of ["verdict", "short-verdict"]) fill(byId(id), note ? [note] : verdict(prediction));
  byId("short-verdict").classList.toggle("idle", !input);
  const prompt = labels.length ? "click a label or type one" : "type a label";
  fill(byId("label-prompt"), [`To teach, ${prompt}`]);
  dimAnswer();
  showRemarks(doubts);
  showEvidence(input, prediction, compared, leftOut);
}

function showBars() {
  const { model, readOnly, lesson, prediction, order, compared } = shown;
  const disabled = readOnly || isStale();

  function bar(label) {
    const probability = prediction.probabilities[label];
    const isTaught = label === valueOf(lesson);
    const content = [
      named(label),
      ...(isTaught ? [element("span", { className: "badge" }, "✓ taught")] : []),
      element("span", { className: "figure" }, percent(probability)),
    ];
    const className = `bar ${["first", "second"][compared.indexOf(label)] ?? ""}`;
    const properties = { className, disabled, ariaPressed: String(isTaught) };
    const made = button(content, () => teach(model, label), properties);
    made.style.setProperty("--probability", probability);
    return element("li", { key: label }, made);
  }

  fill(byId("bars"), order.map(bar));
}

document.addEventListener("changed", showBars);

// A longer or shorter verdict must not move the bars under a pointer that has just clicked one.
const setVerdictHeight = (height) => (byId("verdict").style.height = height);
byId("bars").onmousedown = () => setVerdictHeight(`${byId("verdict").getBoundingClientRect().height}px`);
byId("bars").onmouseleave = () => setVerdictHeight("");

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
