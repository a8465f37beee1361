// What this tab must not lose: its game, and the rest of the file that it came from. It outlasts a reload.

const STORE = "tibgo-game";

export class Kept {
  position = null; // { sgf, line, at }, as the server takes it
  person = null; // "black" or "white"; null while an opened record is studied, and the person moves for both
  replyAt = null; // the position after the person's move, until the opponent has answered
  followed = []; // the positions from which the person has just played a move that the record has
  choices = {}; // for the next game, the strength and the overlay
  file = null; // of an opened record: { name, number, games, around }
  savedSgf = null; // the game as it was last saved or opened, or before the person's first move
  othersChanged = false; // another game of the file has unsaved moves

  constructor() {
    try {
      Object.assign(this, JSON.parse(sessionStorage.getItem(STORE)));
    } catch {
      // Without storage there is nothing to take up.
    }
    addEventListener("beforeunload", (event) => this.isUnsaved && event.preventDefault()); // the store ends with the tab
  }

  get isUnsaved() {
    return this.position !== null && (this.othersChanged || this.position.sgf !== this.savedSgf);
  }

  get blob() {
    const [before, after] = this.file?.around ?? ["", ""];
    const game = after ? this.position.sgf.trimEnd() : this.position.sgf;
    return new Blob([before, game, after], { type: "application/x-go-sgf" });
  }

  update(changes) {
    Object.assign(this, changes);
    try {
      sessionStorage.setItem(STORE, JSON.stringify(this));
    } catch {
      // Then only the question before leaving protects the game.
    }
  }

  download() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(this.blob);
    link.download = this.file?.name ?? "tibetan-go.sgf";
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    this.update({ savedSgf: this.position.sgf, othersChanged: false });
  }
}
