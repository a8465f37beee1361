// How Tibetan Go differs. A browser is shown it once, before its first move.

import { $, make } from "./elements.js";
import { ask } from "./server.js";

const SEEN = "tibgo-primer-seen";

export function setUpPrimer(isTibetan) {
  $("#learn").hidden = !isTibetan;
  $("#learn").addEventListener("click", show);
  try {
    $("#primer").addEventListener("close", () => localStorage.setItem(SEEN, "yes"));
    if (isTibetan && !localStorage.getItem(SEEN)) show();
  } catch {
    // Without storage it would come at every visit, so it waits for the button.
  }
}

async function show() {
  $("#primer").showModal();
  try {
    $("#lessons").replaceChildren(...(await ask("primer", {})).lessons.map(figure));
  } catch (error) {
    $("#lessons").textContent = error.message;
  }
}

function figure({ title, text, board }) {
  const picture = make("div");
  picture.innerHTML = board; // the server's own drawing
  return make("figure", "", picture, make("figcaption", "", make("b", `${title}. `), text));
}
