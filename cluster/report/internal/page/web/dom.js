// Makes elements. Strings only ever become text nodes, so nothing that a user wrote can become markup.

const unprintable = /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

// printable spells out control characters, which could hide or reorder the text around them.
export function printable(text) {
  return String(text).replace(unprintable, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

// h makes an element from "tag.class.class", optional attributes, and children.
// An attribute that is a function listens for the event of that name.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) setAttributes(element, children.shift());
  return fill(element, children);
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  return fill(element, children);
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
}

// fill replaces an element's children. It flattens lists, and leaves out what is false or missing.
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : printable(child))));
  return element;
}

export function setText(element, text) {
  if (element.textContent !== printable(text)) element.textContent = printable(text);
}

const drawn = new WeakMap();

// redraw fills an element only if what it shows has changed, so that focus and selection survive a new frame.
export function redraw(element, value, draw) {
  const fingerprint = JSON.stringify(value ?? null);
  if (drawn.get(element) === fingerprint) return;
  drawn.set(element, fingerprint);
  fill(element, draw(value));
}

const childrenByKey = new WeakMap();

// reconcile gives a parent one child for each item, in order, and keeps the child of a key that it had before.
export function reconcile(parent, items, keyOf, create, update = () => {}) {
  const before = childrenByKey.get(parent) ?? new Map();
  const after = new Map();
  for (const [i, item] of items.entries()) {
    let key = keyOf(item, i);
    if (after.has(key)) key += ` ${i}`;
    const child = before.get(key) ?? create(item, i);
    after.set(key, child);
    update(child, item, i);
  }
  for (const [key, child] of before) {
    if (!after.has(key)) child.remove();
  }
  let next = parent.firstChild;
  for (const child of after.values()) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
  childrenByKey.set(parent, after);
}

const styles = new WeakMap();

// styled sets properties from script, since the page's policy forbids style attributes.
export function styled(element, properties) {
  const before = styles.get(element) ?? {};
  for (const name in properties) {
    if (before[name] !== properties[name]) element.style.setProperty(name, properties[name]);
  }
  styles.set(element, Object.assign(before, properties));
  return element;
}

const codeOrTerm = /`([^`]+)`|\[\[([^\]]+)\]\]|(\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})/g;

// prose sets a sentence's {documents} and `commands` as code, and its [[new terms]] as definitions.
export function prose(sentence = "") {
  const parts = [];
  let end = 0;
  for (const found of sentence.matchAll(codeOrTerm)) {
    const [whole, command, term, document] = found;
    parts.push(sentence.slice(end, found.index), term ? h("dfn", term) : h("code", command ?? document));
    end = found.index + whole.length;
  }
  return [...parts, sentence.slice(end)];
}

const signs = {good: ["✓", "Good:"], care: ["!", "Needs care:"], bad: ["✕", "Bad:"]};

// sign shows a tone without relying on colour.
export function sign(tone) {
  return tone && h(`span.sign.${tone}`, {role: "img", "aria-label": signs[tone][1]}, signs[tone][0]);
}

export function button(label, click, attributes = {}) {
  return h("button", {type: "button", click, ...attributes}, label);
}

// copyButton copies what text() returns.
export function copyButton(label, text) {
  const element = button(label, async () => {
    try {
      await navigator.clipboard.writeText(text());
      setText(element, "Copied");
    } catch {
      setText(element, "The browser refused to copy");
    }
    setTimeout(() => setText(element, label), 2000);
  });
  return element;
}

export const calm = matchMedia("(prefers-reduced-motion: reduce)");

export function colourOf(lane) {
  return `var(--shard${lane.colour % 8})`;
}
