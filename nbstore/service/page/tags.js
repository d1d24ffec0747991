// The bars of a classifier with tags. A click ticks one, and a button teaches those that are ticked.

import { bar } from "./bars.js";
import { valueOf } from "./changes.js";
import { button, byId, element, fill, named, same } from "./dom.js";
import { teach } from "./teaching.js";

let answer;
/** The ticks while they differ from what was taught, or else null. */
let edited = null;
/** Labels that keep a bar however unlikely they are, since they have been ticked. */
const pinned = new Set();

const given = () => answer.prediction?.labels ?? [];
const taught = () => (answer.lesson ? valueOf(answer.lesson) : null);
const ticked = () => edited ?? taught() ?? given().toSorted();

/** For another input, or another classifier. */
export function resetTags() {
  edited = null;
  pinned.clear();
  byId("against").value = "";
}

/** Gives false if there is no present answer to tick it in. */
export function tick(label, isTicked = true) {
  if (!answer?.lesson || answer.disabled) {
    fill(byId("news"), ["Type an example and wait for its answer, then tick its labels."]);
    return false;
  }
  edited = [...ticked().filter((each) => each !== label), ...(isTicked ? [label] : [])].sort();
  fill(byId("news"), []);
  showTags(answer);
  return true;
}

export function showTags(latest) {
  answer = latest;
  if (same(edited, taught())) edited = null;
  const labels = ticked();
  if (!answer.disabled) for (const label of labels) pinned.add(label);
  fill(byId("bars"), [...new Set([...answer.order, ...pinned])].map(row));

  const which = ["that it has no labels", "this label"][labels.length];
  const action = `Teach ${which ?? `these ${labels.length} labels`}`;
  fill(byId("teach-tags"), [same(labels, taught()) ? "✓ Taught" : action]);
  byId("teach-tags").disabled = answer.disabled;
  byId("teach-tags").onclick = () => teach(answer.model, labels);
}

function row(label) {
  const { prediction, compared, disabled } = answer;
  const isKnown = Object.hasOwn(prediction?.probabilities ?? {}, label);
  const [isGiven, isTicked] = [given().includes(label), ticked().includes(label)];
  const probability = isKnown ? prediction.probabilities[label] : undefined;
  const box = bar(label, probability, isGiven ? ["given"] : [], {
    className: isGiven ? "bar first" : "bar",
    disabled,
    role: "checkbox",
    ariaChecked: String(isTicked),
    onclick: () => tick(label, !isTicked),
  });
  const why = button("Why?", () => explain(label), {
    className: "quiet",
    disabled: !isKnown,
    ariaLabel: `Why ${label}?`,
    ariaPressed: String(label === compared[0]),
  });
  return element("li", { key: label, className: "row" }, box, why);
}

function explain(label) {
  byId("against").value = label;
  byId("against").dispatchEvent(new Event("change"));
}

export function tagsVerdict(labels, reason) {
  if (!labels.length) return [`No labels: ${reason ?? "none is likely enough"}.`];
  return [element("strong", {}, named(labels.join(", ")))];
}
