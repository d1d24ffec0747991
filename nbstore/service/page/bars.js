// A label as a button, filled as far as it is probable.

import { element, named } from "./dom.js";

/** A label that the classifier does not have yet has no probability. */
export function bar(label, probability, badges, properties) {
  const made = element(
    "button",
    { type: "button", ...properties },
    named(label),
    badges.map((badge) => element("span", { className: "badge" }, badge)),
    element("span", { className: "figure" }, probability === undefined ? "" : percent(probability)),
  );
  made.style.setProperty("--probability", probability ?? 0);
  return made;
}

export function percent(probability) {
  if (probability > 0 && probability < 0.001) return "<0.1%";
  if (probability < 1 && probability > 0.999) return ">99.9%";
  return `${(100 * probability).toFixed(1)}%`;
}
