// Requests to the service, and how their failures are shown.

import { byId } from "./dom.js";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const keepToken = (token) => sessionStorage.setItem("nbstore-token", token);

/** GET a path or, given a body, POST it. */
export async function call(path, body) {
  const token = sessionStorage.getItem("nbstore-token");
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, { headers, ...request }).catch(() => {
    throw new Refusal(0, "The service is not answering; check that it is running, and try again.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw new Refusal(response.status, answer.error ?? `Error ${response.status}; try again.`);
}

/** Wrap what the user does, so that its failure is shown until the next thing they do. */
export function action(work) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    byId("problem").textContent = "";
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.status === 401) askForToken();
      else byId("problem").textContent = error.message;
    }
  };
}

function askForToken() {
  if (!byId("sign-in").hidden) byId("problem").textContent = "That token is wrong; check it.";
  byId("sign-in").hidden = false;
  byId("desk").hidden = true;
  byId("token").select();
}

/** Wrap a question, so that it gives undefined if a newer one has been asked meanwhile. */
export function newestOnly(ask) {
  let newest;
  return async (...given) => {
    const asked = (newest = ask(...given));
    await Promise.allSettled([asked]);
    return asked === newest ? asked : undefined;
  };
}
