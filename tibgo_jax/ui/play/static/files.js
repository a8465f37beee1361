// Opening a file, and choosing among its games.

import { $ } from "./elements.js";

export class Files {
  #offered = null; // { file, games }: its first game did not open, and its others are on offer
  #game;
  #kept;
  #onOpened;

  constructor(game, kept, mayLeave, onOpened) {
    [this.#game, this.#kept, this.#onOpened] = [game, kept, onOpened];
    $("#file").addEventListener("change", ({ target }) => {
      if (target.files.length) this.#open(target.files[0], 1, mayLeave);
      target.value = ""; // so that the same file can be chosen again
    });
    $("#collection select").addEventListener("change", ({ target }) =>
      this.#open(this.#offered?.file, target.selectedIndex + 1, mayLeave),
    );
  }

  // The offer lasts as long as the refusal that explains it.
  draw() {
    if (!this.#game.refusal) this.#offered = null;
    const { name, games = 1, number = 0 } = this.#offered ?? this.#kept.file ?? {};
    const select = $("#collection select");
    $("#collection").hidden = games === 1;
    $("#collection span").textContent = `Game in ${name}`;
    if (select.length !== games) select.replaceChildren(...Array.from({ length: games }, (_, i) => new Option(`${i + 1} of ${games}`)));
    if (!this.#game.pending) select.selectedIndex = number - 1;
  }

  // Without a file, another game of the one that is open, which keeps what was added to this one.
  async #open(file, number, mayLeave) {
    const games = await this.#game.open(file, file?.name ?? this.#kept.file.name, number, mayLeave);
    this.#offered = file && games ? { file, name: file.name, games } : null;
    this.draw();
    if (file && !this.#game.refusal) this.#onOpened();
  }
}
