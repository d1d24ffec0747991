// Writes: they go in order, their wait is shown, and a failure stays until it is dealt with.

import { Refusal } from "./api.js";
import { button, byId, element, fill, named } from "./dom.js";

const waiting = new Set();
const failed = new Map();
let lastWrite = Promise.resolve();

export const isWaiting = (key) => [...waiting].some((job) => job.key === key);

/**
 * Run `job.work` in its turn. `job.doing` is shown meanwhile, and `job.failure` if it fails.
 * A later job with the same `job.key` takes the place of one that failed.
 */
export function write(job) {
  async function run() {
    try {
      await job.work();
      failed.delete(job.key);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      failed.set(job.key, { job, error });
    } finally {
      waiting.delete(job);
      show();
      document.dispatchEvent(new Event("written"));
    }
  }

  failed.delete(job.key);
  waiting.add(job);
  show();
  lastWrite = lastWrite.then(run, run);
}

function show() {
  const [current] = waiting;
  const more = waiting.size > 1 ? ` ${waiting.size - 1} more to go.` : "";
  byId("waiting").textContent = current ? `${current.doing}…${more}` : "";
  fill(byId("failures"), [...failed.values()].map(row));
}

function row({ job, error }) {
  function dismiss() {
    failed.delete(job.key);
    show();
  }

  return element(
    "div",
    { className: "notice problem" },
    element("p", {}, element("strong", {}, named(job.failure)), ` ${error.message}`),
    error.isTemporary ? button("Retry", () => write(job), { key: `retry ${job.key}` }) : [],
    button("Dismiss", dismiss, { key: `dismiss ${job.key}` }),
  );
}

window.addEventListener("beforeunload", (leaving) => {
  if (waiting.size) leaving.preventDefault();
});
