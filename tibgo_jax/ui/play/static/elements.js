// Small changes to elements. Text from a file reaches the page through `textContent` only.

export const $ = (selector) => document.querySelector(selector);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function say(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
  $(selector).hidden = !text;
}

// Not `disabled`, which would take the focus from a button that has just been pressed.
export function enable(selector, isEnabled) {
  $(selector).setAttribute("aria-disabled", !isEnabled);
}

export function isEnabled(element) {
  return element.getAttribute("aria-disabled") !== "true";
}

export function make(tag, text = "", ...children) {
  const element = document.createElement(tag);
  element.append(text, ...children);
  return element;
}

// Makes a list's children anew only if its items have changed, so that the focus and a click under way survive.
export function fill(list, items, makeChild) {
  const key = JSON.stringify(items);
  if (list.shown !== key) list.replaceChildren(...items.map(makeChild));
  list.shown = key;
}
