// The verdict, and a bar for each label, which teaches or ticks that label when it is clicked.

import { asNote, inOrder } from "./api.js";
import { classify } from "./asking.js";
import { bar, percent } from "./bars.js";
import { keyOf, valueOf } from "./changes.js";
import { byId, element, fill, named, same } from "./dom.js";
import { rival, showEvidence } from "./evidence.js";
import { readInput, showRemarks } from "./fields.js";
import { resetTags, showTags, tagsVerdict } from "./tags.js";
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
  // Any tag may be looked for and ticked, so the probabilities of all are needed.
  const options = model.tags ? { against: rival() } : { top: BARS, against: rival() };
  return classify(model, input, options).catch(asNote);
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
  if (isStale() && (model?.tags || shown.model?.tags)) resetTags();
  const [asked, input, against] = [question(), readInput(), rival()];
  dimAnswer();
  const outcome = await ask(model, input);
  if (!outcome || !same(asked, question())) return;
  const { prediction, note, doubts = [], leftOut = [] } = outcome;
  const ranked = prediction ? ranking(prediction) : [];
  const labels = ranked.slice(0, Math.max(BARS, prediction?.labels?.length ?? 0));
  const compared = labels.slice(0, model?.tags ? 1 : 2);
  if (labels.length && against && against !== labels[0]) compared[model.tags ? 0 : 1] = against;

  // While the question stays, so do the bars: a second click must not meet another label.
  const places = isStale() ? [] : shown.order;
  if (isStale()) setVerdictHeight("");
  const order = [...new Set([...places.filter((label) => ranked.includes(label)), ...labels])];
  const lesson = model && input && lessonOf(model, input);
  shown = { question: asked, model, readOnly, lesson, prediction, order, compared };

  for (const id of ["verdict", "short-verdict"]) fill(byId(id), note ? [note] : verdict(prediction));
  byId("short-verdict").classList.toggle("idle", !input);
  const verb = model?.tags ? "tick labels, or type to find others" : "click a label or type one";
  const prompt = labels.length ? verb : "type a label";
  fill(byId("label-prompt"), [`To teach, ${prompt}`]);
  dimAnswer();
  showRemarks(doubts);
  showEvidence(input, prediction, compared, leftOut);
}

function showBars() {
  const { model, readOnly, lesson, prediction, order, compared } = shown;
  const disabled = readOnly || isStale();
  byId("teach-tags").hidden = !(model?.tags && lesson);
  fill(byId("use-label"), [model?.tags ? "Tick" : "Teach"]);
  if (model?.tags) return showTags({ ...shown, disabled });

  function row(label) {
    const isTaught = label === valueOf(lesson);
    const made = bar(label, prediction.probabilities[label], isTaught ? ["✓ taught"] : [], {
      className: `bar ${["first", "second"][compared.indexOf(label)] ?? ""}`,
      disabled,
      ariaPressed: String(isTaught),
      onclick: () => teach(model, label),
    });
    return element("li", { key: label }, made);
  }

  fill(byId("bars"), order.map(row));
}

document.addEventListener("changed", showBars);

// A longer or shorter verdict must not move the bars under a pointer that has just clicked one.
const setVerdictHeight = (height) => (byId("verdict").style.height = height);
byId("bars").onmousedown = () => setVerdictHeight(`${byId("verdict").getBoundingClientRect().height}px`);
byId("bars").onmouseleave = () => setVerdictHeight("");

/** JavaScript reorders keys that look like numbers, so the service's order has to be found again. */
function ranking({ label, probabilities, explanation: { scores = {} } }) {
  return Object.keys(probabilities).sort(
    (a, b) =>
      (b === label) - (a === label) || probabilities[b] - probabilities[a] || scores[b] - scores[a],
  );
}

function verdict({ label, labels, probabilities, reason }) {
  if (labels) return tagsVerdict(labels, reason);
  if (label === null) return [`No label: ${reason}.`];
  return [element("strong", {}, named(label)), ` ${percent(probabilities[label])}`];
}

// Where the form is so long that the answer is out of sight, a short one stays in view.
new IntersectionObserver(
  (changes) => (byId("short-verdict").hidden = changes.at(-1).isIntersecting),
  { rootMargin: "100000px 0px 0px" }, // but not once the answer has been scrolled past
).observe(byId("verdict"));
