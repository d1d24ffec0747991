// Changes that can be undone. Each gives a subject a value: an input its label, or a word its mark.
// The service knows the present value, and this tab only remembers the ones before it.

import { asNote } from "./api.js";
import { element, fill, remembered, same } from "./dom.js";
import { defineWrite, inTurn, isWaiting, write } from "./writes.js";

const kinds = {};
/** Oldest first. Each is {subject, values}, with the values that the subject has had in turn. */
const histories = remembered("nbstore-changes");

/**
 * A subject is {kind, model, id, ...}, and its value is null while it has none. A kind has:
 * - `read(model, ids)`, which gives the values by id, and `send(subject, value)`;
 * - `describe(subject, value, isUndo)`, the words for a write;
 * - `row(subject, value, undo)`, shown in `list` while the subject's model is chosen in `select`;
 * - if it likes, `vet(job)` before a change, and `announce(isUndo, before, after)` after it.
 */
export const defineChanges = (name, kind) => (kinds[name] = kind);

export const keyOf = ({ kind, model, id }) => JSON.stringify([kind, model, id]);
const valuesOf = (subject) => histories.get(keyOf(subject))?.values ?? [];
export const valueOf = (subject) => valuesOf(subject).at(-1) ?? null;

export function change(subject, value, isUndo = false) {
  const doing = kinds[subject.kind].describe(subject, value, isUndo);
  write({ key: keyOf(subject), action: "change", doing, subject, value, isUndo });
}

function undo(subject) {
  if (!isWaiting(keyOf(subject))) change(subject, valuesOf(subject).at(-2) ?? null, true);
}

defineWrite("change", async (job, sending) => {
  const { subject, value, isUndo } = job;
  const kind = kinds[subject.kind];
  if (!isUndo) await kind.vet?.(job);
  const [before] = await read([subject]);
  settle(subject, before);
  if (!same(before, value)) {
    sending();
    await kind.send(subject, value);
  }
  // It may be stored in another form, as a label that was renamed is.
  const [after] = await read([subject]).catch(() => [value]);
  const values = valuesOf(subject);
  const earlier = isUndo ? values.slice(0, Math.max(placeOf(value, values), 0)) : values;
  histories.delete(keyOf(subject)); // so that it comes back as the latest
  remember(subject, same(earlier.at(-1), after) ? earlier : [...earlier, after]);
  kind.announce?.(isUndo, before, after);
  showChanges();
});

/** The present values of subjects of one kind and model. */
async function read(subjects) {
  const [{ kind, model }] = subjects;
  const found = await kinds[kind].read(model, subjects.map(({ id }) => id)).catch((error) => {
    if (error.status === 404) return {}; // the model was dropped, or is yet to be made
    throw error;
  });
  return subjects.map(({ id }) => (Object.hasOwn(found, id) ? found[id] : null));
}

/** End a history with this value: by going back to it, if the subject has had it before. */
function settle(subject, value) {
  const values = valuesOf(subject);
  const at = placeOf(value, values);
  if (values.length && at === values.length - 1) return; // storing it again takes time
  remember(subject, at < 0 ? [...values, value] : values.slice(0, at + 1));
}

const placeOf = (value, values) => values.findLastIndex((each) => same(each, value));

/** Once a subject has no value, there is nothing to undo. */
function remember(subject, values) {
  if (values.at(-1) === null) histories.delete(keyOf(subject));
  else histories.set(keyOf(subject), { subject, values });
  histories.keep();
}

let isReconciling = false;

/** Catch up with what other tabs and processes have changed, forgotten or dropped. */
export function reconcile() {
  if (isReconciling) return;
  isReconciling = true;
  inTurn(async () => {
    isReconciling = false;
    const subjects = [...histories.values()].map(({ subject }) => subject);
    for (const group of Map.groupBy(subjects, ({ kind, model }) => `${kind} ${model}`).values()) {
      const values = await read(group).catch(asNote);
      if (!values.note) group.forEach((subject, at) => settle(subject, values[at]));
    }
    showChanges();
  });
}

export function showChanges() {
  for (const [name, { select, list, row }] of Object.entries(kinds)) {
    const rows = [...histories].reverse().flatMap(([key, { subject, values }]) => {
      const isListed = subject.kind === name && subject.model === select.value;
      const content = isListed && row(subject, values.at(-1), () => undo(subject));
      return content ? [element("li", { key }, content)] : [];
    });
    fill(list, rows);
  }
  document.dispatchEvent(new Event("changed"));
}
