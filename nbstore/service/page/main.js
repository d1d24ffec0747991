// Choosing a classifier, and keeping the page in step with what is typed and what is stored.

import { dimAnswer, showAnswer } from "./answer.js";
import { asNote, call, inOrder, keepToken } from "./api.js";
import { reconcile, showChanges } from "./changes.js";
import { byId, offerModels, plural, rememberChoice, same } from "./dom.js";
import { showRivals } from "./evidence.js";
import { focusFields, showFields } from "./fields.js";
import { showLabels } from "./labels.js";
import { showLexicons, showSpelling } from "./spelling.js";

const PAUSE_MILLISECONDS = 150;
const POLL_MILLISECONDS = 2000;

let listing;
/** Whether what is shown may be out of date although the listing has not changed. */
let isStale = false;
/** Why the latest request that failed did, for the sign-in form to say. */
let lastRefusal;
/** Classifiers named here, which the database knows only once they have been taught, and whether each has tags. */
const drafts = new Map();

function chosen() {
  const name = byId("model").value;
  if (!name) return undefined;
  const draft = { name, records: 0, classes: {}, tags: drafts.get(name) };
  return listing.classifiers.find((each) => each.name === name) ?? draft;
}

const list = inOrder(() => call("models").catch(asNote));

async function refresh() {
  const latest = await list();
  if (!latest) return;
  if (latest.note) {
    // A failed write has said the same, and the sign-in form speaks for itself.
    const isNews = byId("sign-in").hidden && !byId("failures").textContent.includes(latest.note);
    byId("outage").textContent = isNews ? latest.note : "";
    return;
  }
  if (!isStale && same(latest, listing)) return;
  [listing, isStale] = [latest, false];
  byId("outage").textContent = "";
  document.body.classList.toggle("read-only", listing.read_only);
  byId("read-only").hidden = !listing.read_only;
  byId("sign-in").hidden = true;
  byId("desk").hidden = false;
  showLexicons(listing.lexicons);
  showClassifiers();
  reconcile();
}

/** Other processes write too. */
async function poll() {
  try {
    if (!document.hidden && byId("sign-in").hidden) await refresh();
  } finally {
    setTimeout(poll, POLL_MILLISECONDS);
  }
}

function showClassifiers(wanted) {
  const names = [...new Set([...listing.classifiers.map(({ name }) => name), ...drafts.keys()])];
  const hadNone = byId("choosing").hidden;
  offerModels(byId("model"), names, wanted);
  byId("choosing").hidden = !names.length;
  if (!names.length || hadNone) showNewModel(!names.length || Boolean(byId("model-name").value));

  const model = chosen();
  byId("about").textContent = model?.records
    ? `${plural(model.records, "record")} under ${plural(Object.keys(model.classes).length, "label")}`
    : "To start one off, type an example and teach it a label.";
  byId("about").classList.toggle("writes", !model?.records);
  showFields(model);
  showLabels(model);
  showRivals(model);
  showChanges();
  showResults();
}

function showResults() {
  showAnswer(chosen(), listing.read_only);
  showSpelling();
}

function showNewModel(isShown) {
  byId("new-model").hidden = !isShown;
  byId("show-new-model").ariaExpanded = String(isShown);
}

let pause;
byId("fields").oninput = () => {
  byId("news").textContent = "";
  dimAnswer();
  clearTimeout(pause);
  pause = setTimeout(showResults, PAUSE_MILLISECONDS);
};

byId("against").onchange = showResults;

byId("model").onchange = () => {
  byId("news").textContent = "";
  rememberChoice(byId("model"));
  showClassifiers();
};

byId("show-new-model").onclick = () => {
  showNewModel(byId("new-model").hidden);
  byId("model-name").focus();
};

byId("new-model").onsubmit = (event) => {
  event.preventDefault();
  const name = byId("model-name").value.normalize("NFC").trim();
  if (!name) return;
  drafts.set(name, byId("model-tags").checked);
  byId("new-model").reset();
  showNewModel(false);
  showClassifiers(name);
  rememberChoice(byId("model"));
  focusFields();
};

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  await refresh();
  const isIn = byId("sign-in").hidden;
  byId("token-problem").textContent = isIn ? "" : lastRefusal;
  if (!isIn) return;
  byId("sign-in").reset();
  focusFields();
};

document.addEventListener("refused", ({ detail: refusal }) => {
  isStale ||= refusal.isTemporary;
  lastRefusal = refusal.status === 401 ? "That token is wrong; check it." : refusal.message;
  if (refusal.status !== 401) return;
  byId("sign-in").hidden = false;
  byId("desk").hidden = true;
  byId("token").select();
});

document.addEventListener("written", () => {
  isStale = true;
  refresh();
});

poll();
