// The review of the game on show. The server does a batch for each request, so this asks until it is whole.

import { RETRY_MILLISECONDS, ask } from "./server.js";

export class Review {
  share = 0; // of the work
  positions = []; // the outlook after each number of moves, as far as it is known
  mistakes = null; // largest first, once every position has had a look
  fault = "";

  #view = null;
  #isAsking = false;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get isOn() {
    return this.#view !== null;
  }

  // `view` is null while the person plays: a review would slow the replies, and give their mistakes away.
  follow(view) {
    const isSame = view?.game === this.#view?.game;
    this.#view = view;
    if (isSame) return;
    Object.assign(this, { share: 0, positions: [], mistakes: null, fault: "" });
    this.#ask();
  }

  mistakeAt(at) {
    return this.mistakes?.find((mistake) => mistake.number === at + 1);
  }

  async #ask() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    while (this.#view && this.share < 1) {
      const { sgf, line, game } = this.#view;
      const answer = await ask("review", { sgf, line, at: 0 }).catch((error) => ({ error }));
      if (game !== this.#view?.game) continue;
      Object.assign(this, answer.error ? { fault: answer.error.message } : { ...answer, fault: "" });
      this.#onChange();
      if (answer.error?.isRefusal) break;
      if (answer.error) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
    this.#isAsking = false;
  }
}
