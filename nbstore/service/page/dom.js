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

/**
 * Make the children look like these. Elements with the same tag and `key` are kept and brought up
 * to date, since a button that was replaced would lose a click that has begun, and the focus.
 */
export function fill(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const place = [...parent.children].findIndex((child) => child.contains(focused || null));
  update(parent, children.map((child) => (child instanceof Node ? child : new Text(child))));
  if (focused && focused.isConnected) focused.focus({ preventScroll: true }); // it may have moved
  else if (focused) (buttonNear(parent, place) ?? parent.closest("[tabindex]")).focus();
}

/** The first button in the child at this place or, if there are too few, in the last one. */
export const buttonNear = (list, place) =>
  (list.children[place] ?? list.lastElementChild)?.querySelector("button");

function update(parent, wanted) {
  const spare = [...parent.childNodes];
  const nodes = wanted.map((node) => {
    const at = spare.findIndex((old) => old.nodeName === node.nodeName && old.key === node.key);
    return at < 0 ? node : imitate(spare.splice(at, 1)[0], node);
  });
  for (const node of spare) node.remove();
  nodes.forEach((node, at) => {
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

function imitate(old, node) {
  if (old === node || (old instanceof Text && old.data === node.data)) return old;
  if (old instanceof Text) return Object.assign(old, { data: node.data });
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    if (name === "style") old.style.cssText = value; // the security policy forbids the attribute
    else old.setAttribute(name, value);
  }
  old.onclick = node.onclick;
  update(old, [...node.childNodes]);
  return old;
}

/** Set the options of a list. An unchanged one is left alone, as it may be open. */
export function offer(list, names) {
  const shown = [...list.options].map(({ value }) => value);
  if (same(shown, names)) return;
  const chosen = list.value;
  list.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

/** Offer models, and select the one in use, or else the one chosen on an earlier visit. */
export function offerModels(select, names, wanted = select.value) {
  offer(select, names);
  const preferred = [wanted, localStorage.getItem(`nbstore-${select.id}`), "default", ...names];
  const chosen = preferred.find((name) => names.includes(name)) ?? "";
  if (select.value !== chosen) select.value = chosen;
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

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** A Map that outlives a reload once `keep` is called. */
export function remembered(name) {
  const map = new Map(JSON.parse(sessionStorage.getItem(name)));
  map.keep = () => {
    try {
      sessionStorage.setItem(name, JSON.stringify([...map]));
    } catch {
      sessionStorage.removeItem(name); // it is too large to store, and an older one would mislead
    }
  };
  return map;
}
