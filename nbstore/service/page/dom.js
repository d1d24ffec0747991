// Building the page. Strings become text nodes, so no label or text is ever read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

export const button = (content, onclick, properties) =>
  element("button", { type: "button", onclick, ...properties }, content);

// By the second half of a double click, another button may have moved under the pointer.
document.addEventListener(
  "click",
  (click) => {
    if (click.detail < 2 || !click.target.closest("button")) return;
    click.preventDefault();
    click.stopPropagation();
  },
  { capture: true },
);
// Nor may that half take the focus from where the first half put it.
document.addEventListener("mousedown", (press) => {
  const isTyping = document.activeElement.matches("input, textarea");
  if (press.detail > 1 && isTyping && press.target !== document.activeElement) press.preventDefault();
});

/** A label or name, which wraps between its parts rather than inside one. */
export function named(name, properties = {}) {
  const parts = name.split(/(?<=[_/.])(?=\p{L})/u);
  const nodes = parts.flatMap((part, at) => (at ? [element("wbr", {}), part] : [part]));
  return element("bdi", properties, nodes);
}

/** Replace the children. The keyboard stays on the button with the same `key`, or else nearby. */
export function fill(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...children);
  if (!focused) return;
  const buttons = [...parent.querySelectorAll("button")];
  const same = focused.isConnected ? focused : buttons.find(({ key }) => key && key === focused.key);
  (same ?? parent.closest("[tabindex]"))?.focus({ preventScroll: true });
}

/** Set the options of a list. An unchanged one is left alone, as it may be open. */
export function offer(list, names) {
  const shown = [...list.options].map(({ value }) => value);
  if (JSON.stringify(shown) === JSON.stringify(names)) return;
  list.replaceChildren(...names.map((name) => new Option(name, name)));
}

/** Offer models, and select the one in use, or else the one chosen on an earlier visit. */
export function offerModels(select, names, wanted = select.value) {
  offer(select, names);
  const preferred = [wanted, localStorage.getItem(`nbstore-${select.id}`), "default", ...names];
  select.value = preferred.find((name) => names.includes(name)) ?? "";
}

export const rememberChoice = (select) => localStorage.setItem(`nbstore-${select.id}`, select.value);

/** A text as nodes, in which `wrap` makes one for each of the ordered spans. */
export function marked(text, spans, wrap) {
  const nodes = [];
  let done = 0;
  for (const span of spans) {
    nodes.push(text.slice(done, span.start), wrap(span, text.slice(span.start, span.end)));
    done = span.end;
  }
  return [...nodes, text.slice(done)];
}

/** The index in `text` of each offset. The service counts an emoji as one, and JavaScript as two. */
export function indexes(text) {
  const found = [0];
  for (const character of text) found.push(found.at(-1) + character.length);
  return found;
}

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
