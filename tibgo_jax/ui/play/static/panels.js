// The panels beside the board that list things: the score, the variations and the review.

import { $, capital, fill, make, say } from "./elements.js";

export function drawScore(score) {
  $("#score").hidden = !score;
  fill($("#score tbody"), Object.entries(score ?? {}), ([part, points]) =>
    make("tr", "", make("th", part), ...points.map((each) => make("td", each))),
  );
}

export function drawBranches(branches, onChoice) {
  $("#branches").hidden = !branches.length;
  fill($("#branches div"), branches, ({ name, is_followed: isFollowed }, index) => {
    const button = make("button", name);
    button.setAttribute("aria-current", isFollowed);
    button.addEventListener("click", (event) => event.detail < 2 && onChoice(index));
    return button;
  });
}

// A mistake is shown on the position before it, where the better move could be played.
export function drawReview(review, at, onChoice) {
  const { share, mistakes } = review;
  $("#review").hidden = !review.isOn;
  $("#review").setAttribute("aria-busy", share < 1);
  $("#reviewing").hidden = share === 1;
  $("#reviewing span").textContent = mistakes ? "Looking deeper where the graph jumps…" : "Judging every position…";
  if (share) $("#reviewing progress").value = share;
  else $("#reviewing progress").removeAttribute("value"); // it may be compiling
  say("#no-mistake", share === 1 && !mistakes.length ? "No mistake found." : "");

  // Their order changes until the review is whole.
  const rows = (share === 1 ? mistakes : []).map(({ number, colour, move, win_rate_lost: rate, points_lost: points }) => {
    const cost = [rate >= 0.005 && `−${Math.round(100 * rate)}%`, points >= 0.05 && `−${points.toFixed(1)} pt`].filter(Boolean);
    return [number, `${number}. ${capital(colour)} ${move}`, cost.join("  ")];
  });
  fill($("#mistakes"), rows, ([number, name, cost]) => {
    const button = make("button", "", make("span", name), make("span", cost));
    button.dataset.number = number;
    button.addEventListener("click", () => onChoice(number - 1));
    return make("li", "", button);
  });
  for (const button of $("#mistakes").querySelectorAll("button")) {
    button.setAttribute("aria-current", Number(button.dataset.number) === at + 1);
  }
  const mistake = review.mistakeAt(at);
  fill($("#why"), mistake ? explanation(mistake) : [], (text) => make("p", text));
}

// The card above the list grows and shrinks with the position, which would move the list from under the pointer.
export function holdMistakesStill() {
  const [list, card] = [$("#mistakes"), $("#game")];
  const hold = () => (card.style.height = `${card.getBoundingClientRect().height}px`);
  const release = () => card.style.removeProperty("height");
  list.addEventListener("pointerenter", hold);
  list.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && release());
  document.addEventListener("pointerdown", (event) => event.pointerType !== "mouse" && !$("#review").contains(event.target) && release());
}

function explanation({ number, colour, move, cost, reasons, best_line: line }) {
  const sequel = line.length > 1 ? ` Then ${line.slice(1, 6).join(" ")}.` : "";
  return [`Move ${number}, ${capital(colour)} ${move}: ${cost}${sequel}`, ...reasons.map((reason) => reason.text)];
}
