// Building the page. Strings become text nodes, so no label or text is ever read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child);
  return made;
}

/** Replace the children, and keep the keyboard's place if one with the same `key` is there. */
export function fill(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.key;
  parent.replaceChildren(...children);
  if (key) [...parent.querySelectorAll("button")].find((each) => each.key === key)?.focus();
}

export function offer(select, names, preferred) {
  fill(select, names.map((name) => new Option(name, name)));
  select.value = [preferred, "default", ...names].find((name) => names.includes(name)) ?? "";
}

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

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
