// Requests to the service.

export class Refusal extends Error {
  /** The status is 0 if no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isTemporary() {
    return this.status === 0 || this.status === 401 || this.status >= 500;
  }
}

export const keepToken = (token) => sessionStorage.setItem("nbstore-token", token);

/** GET a path or, given a body, POST it. */
export async function call(path, body) {
  const token = sessionStorage.getItem("nbstore-token");
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  let refusal;
  try {
    const response = await fetch(path, { headers, ...request });
    if (response.ok) return await response.json();
    const { error } = await response.json().catch(() => ({}));
    refusal = new Refusal(response.status, error ?? `Error ${response.status}; try again.`);
  } catch {
    refusal = new Refusal(0, "The service is not answering; check that it is running.");
  }
  document.dispatchEvent(new CustomEvent("refused", { detail: refusal }));
  throw refusal;
}

/** For `catch`: gives the refusal as a note to show in place of an answer. */
export function asNote(error) {
  if (!(error instanceof Refusal)) throw error;
  return { note: error.message };
}

/**
 * Wrap a question, so that it gives undefined if a later one has been answered already.
 * Waiting for the very latest would show nothing while questions come faster than answers.
 */
export function inOrder(ask) {
  let [asked, answered] = [0, 0];
  return async (...given) => {
    const turn = ++asked;
    const answer = await ask(...given);
    if (turn < answered) return undefined;
    answered = turn;
    return answer;
  };
}
