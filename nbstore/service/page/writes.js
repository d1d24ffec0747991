// Writes: they go in order, their wait is shown, and a failure stays until it is dealt with.
// A job is plain data, so it outlives a reload.

import { Refusal } from "./api.js";
import { button, byId, element, fill, named, remembered } from "./dom.js";

/** Why the page itself will not send a write. `override` names a button that sends it anyway. */
export class Objection extends Error {
  constructor(message, override) {
    super(message);
    this.override = override;
  }
}

const actions = {};
const waiting = new Set();
/** The latest job for each key, until it succeeds or is dismissed. */
const unfinished = remembered("nbstore-writes");
let queue = Promise.resolve();

/** `work(job, sending)` calls `sending` just before the request that changes something. */
export const defineWrite = (action, work) => (actions[action] = work);

export const isWaiting = (key) => [...waiting].some((job) => job.key === key);

/** Run something after the writes that are waiting, and before any later one. */
export const inTurn = (work) => (queue = queue.then(work, work));

/** A job has a `key`, an `action`, and `doing` to show. It replaces a failed one of that key. */
export function write(job) {
  function sending() {
    job.maybeSaved = true;
    unfinished.keep();
  }

  async function run() {
    const wasMaybeSaved = job.maybeSaved;
    try {
      await actions[job.action](job, sending);
      if (unfinished.get(job.key) === job) unfinished.delete(job.key);
    } catch (error) {
      const isObjection = error instanceof Objection;
      if (!isObjection && !(error instanceof Refusal)) throw error;
      const { message, isTemporary, override } = error;
      job.failure = { message, isObjection, retry: isTemporary ? "Retry" : override };
      if (error.status >= 400 && error.status < 500) job.maybeSaved = wasMaybeSaved;
    } finally {
      waiting.delete(job);
      show();
      document.dispatchEvent(new Event("written"));
    }
  }

  job.failure = { message: "It was interrupted.", retry: "Retry" }; // as a reload would find it
  unfinished.set(job.key, job);
  waiting.add(job);
  show();
  inTurn(run);
}

/** An objection is void once what it was about has been edited. */
export function dropObjection(key) {
  if (unfinished.get(key)?.failure.isObjection) dismiss(key);
}

function dismiss(key) {
  unfinished.delete(key);
  show();
}

function show() {
  unfinished.keep();
  const [current] = waiting;
  const more = waiting.size > 1 ? ` ${waiting.size - 1} more to go.` : "";
  byId("waiting").textContent = current ? `${current.doing}…${more}` : "";
  fill(byId("failures"), [...unfinished.values()].filter((job) => !waiting.has(job)).map(row));
}

function row(job) {
  const { message, isObjection, retry } = job.failure;
  const outcome = isObjection ? "was stopped" : job.maybeSaved ? "was not confirmed" : "failed";
  const doubt = job.maybeSaved ? " It may have been saved; a retry never counts twice." : "";
  const again = () => write({ ...job, isConfirmed: job.isConfirmed || isObjection });
  return element(
    "div",
    { className: "notice problem", key: job.key },
    element("p", {}, element("strong", {}, named(`${job.doing} ${outcome}.`)), ` ${message}${doubt}`),
    retry ? button(retry, again, { key: retry }) : [],
    button("Dismiss", () => dismiss(job.key)),
  );
}

window.addEventListener("beforeunload", (leaving) => {
  if (waiting.size) leaving.preventDefault();
});

show();
