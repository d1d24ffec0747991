// Choosing a classifier, and keeping the page in step with what is typed and taught.

import { showAnswer } from "./answer.js";
import { action, call, keepToken, newestOnly } from "./api.js";
import { byId, fill, offer, plural } from "./dom.js";
import { focusFields, readInput, showFields } from "./fields.js";
import { showLexicons, showSpelling } from "./spelling.js";
import { showLessons, teach } from "./teaching.js";

const PAUSE_MILLISECONDS = 150;

let listing;
/** Classifiers named here, which the database knows only once they have been taught. */
const drafts = new Set();

const chosenName = () => byId("model").value;
const list = newestOnly(() => call("models"));

function chosen() {
  const name = chosenName();
  if (!name) return undefined;
  return listing.classifiers.find((each) => each.name === name) ?? { name, records: 0 };
}

async function load(preferred) {
  const latest = await list();
  if (!latest) return;
  listing = latest;
  const names = [...new Set([...listing.classifiers.map(({ name }) => name), ...drafts])];
  offer(byId("model"), names, preferred ?? chosenName());
  byId("choosing").hidden = !names.length;
  if (!names.length) showNewModel(true);
  showLexicons(listing.lexicons);
  document.body.classList.toggle("read-only", listing.read_only);
  byId("read-only").hidden = !listing.read_only;
  byId("sign-in").hidden = true;
  byId("desk").hidden = false;
  await showModel();
}

function showModel() {
  const model = chosen();
  const labels = Object.keys(model?.classes ?? {});
  byId("about").textContent = model?.records
    ? `${plural(model.records, "record")} under ${plural(labels.length, "label")}`
    : "To start one off, type an example and teach it a label.";
  byId("about").classList.toggle("writes", !model?.records);
  fill(byId("labels"), labels.map((label) => new Option(label)));
  showFields(model);
  showLessons(chosenName());
  return showResults();
}

const showResults = () => Promise.all([showAnswer(chosen(), listing.read_only), showSpelling()]);

function showNewModel(isShown) {
  byId("new-model").hidden = !isShown;
  byId("show-new-model").ariaExpanded = String(isShown);
}

/** A typed name as the service will store it. */
const cleaned = (id) => byId(id).value.normalize("NFC").trim();

let pause;
byId("fields").oninput = () => {
  byId("news").textContent = "";
  clearTimeout(pause);
  pause = setTimeout(action(showResults), PAUSE_MILLISECONDS);
};

byId("model").onchange = action(() => {
  byId("news").textContent = "";
  return showModel();
});

byId("show-new-model").onclick = () => {
  showNewModel(byId("new-model").hidden);
  byId("model-name").focus();
};

byId("new-model").onsubmit = action(async () => {
  const name = cleaned("model-name");
  if (!name) return;
  drafts.add(name);
  await load(name);
  byId("new-model").reset();
  showNewModel(false);
  focusFields();
});

byId("new-label").onsubmit = action(async () => {
  await teach(chosenName(), readInput(), cleaned("label"));
  byId("new-label").reset();
});

byId("sign-in").onsubmit = action(async () => {
  keepToken(byId("token").value.trim());
  await load();
  byId("sign-in").reset();
  focusFields();
});

document.addEventListener("models-changed", action(load));
action(load)();
