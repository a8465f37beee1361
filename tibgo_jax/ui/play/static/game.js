// This tab's game, and its talk with the server. It touches no element of the page.

import { RETRY_MILLISECONDS, ask, insist } from "./server.js";

const GLANCE = 16; // simulations for a point of the graph: few, so that a reply never waits for one

export class Game {
  view = null; // the server's account of the position shown, with the whole game as SGF
  insights = new Map(); // by the number of moves played
  strength = 0;
  wantsDetail = false; // a hint or an overlay is on show
  refusal = ""; // of the person's last action
  fault = ""; // of the last search
  compilingSince = null;
  pending = 0; // actions under way

  #kept;
  #mostSimulations;
  #onChange;
  #queue = Promise.resolve();
  #isThinking = false;

  constructor(kept, mostSimulations, onChange) {
    [this.#kept, this.#mostSimulations, this.#onChange] = [kept, mostSimulations, onChange];
  }

  get person() {
    return this.#kept.person;
  }

  get isAtEnd() {
    return this.view.at === this.view.moves.length;
  }

  get awaitsReply() {
    return this.person !== null && this.isAtEnd && !this.view.ending && this.view.to_play !== this.person;
  }

  get mayPlay() {
    return !this.view.ending && (this.person === null || this.view.to_play === this.person);
  }

  // The position to which an undo goes back, or -1.
  get undoTarget() {
    const { moves, ending, score, line, recorded_moves: recorded } = this.view;
    if (!this.isAtEnd) return -1;
    if (line) return line.own_from === null ? -1 : Math.max(recorded, moves.length - 1);
    if (ending && !score) return moves.length; // only the resignation
    return moves.findLastIndex((move) => move.colour === this.person);
  }

  // Takes up the game that this tab had before it was reloaded. Whatever happens, that stays kept.
  restore() {
    const report = (fault) => ((this.fault = fault), this.#onChange());
    return this.#act(async () => this.#show(await insist("view", this.#kept.position, report)));
  }

  start(size, colour) {
    return this.#act(async () => this.#begin(await ask("new", { size, colour }), { person: colour, file: null }));
  }

  // Resolves to how many games the file holds, if that is known. `mayLeave` is asked once the game is found sound.
  async open(blob, name, number, mayLeave) {
    let games;
    await this.#act(async () => {
      try {
        const { around, ...view } = await ask(`open/${number}`, blob ?? this.#kept.blob);
        if (blob && !mayLeave()) return;
        games = view.games;
        const othersChanged = !blob && this.#kept.isUnsaved;
        this.#begin(view, { person: null, file: { name, number, games, around }, othersChanged });
      } catch (error) {
        games = error.games;
        throw error;
      }
    });
    return games;
  }

  // Once the game is counted, a point names a chain to mark dead or alive.
  play(action) {
    const seen = this.view;
    return this.#act(async () => {
      if (seen !== this.view) return; // a double click: the position that it meant is gone
      if (this.view.may_mark) return this.#change("mark", this.view.at, { action });
      if (!this.mayPlay) throw new Error(this.view.ending ? "the game is over" : "it is not your turn");
      await this.#change("play", this.view.at, { action });
    });
  }

  resume() {
    return this.#act(() => this.#change("resume", this.view.at, { colour: this.person ?? this.view.to_play }));
  }

  undo() {
    return this.#act(async () => this.undoTarget >= 0 && this.#change("undo", this.undoTarget));
  }

  resign() {
    return this.#act(() => this.#change("resign", this.view.at, { colour: this.person }));
  }

  // `target` is asked when the earlier actions are done, so that quick presses add up.
  goTo(target) {
    return this.#act(async () => {
      const at = Math.max(0, Math.min(this.view.moves.length, target(this.view.at)));
      if (at !== this.view.at) this.#show(await ask("view", { ...this.#kept.position, at }));
    });
  }

  // Asks for the reply, then for what the page shows, then for the rest of the graph.
  async think() {
    if (this.#isThinking) return;
    this.#isThinking = true;
    try {
      for (let question; (question = this.#nextQuestion()); ) await this.#answer(question);
    } catch (error) {
      this.fault = error.message;
      if (this.awaitsReply) setTimeout(() => this.think(), RETRY_MILLISECONDS);
    }
    this.#isThinking = false;
    this.compilingSince = null;
    this.#onChange();
  }

  #nextQuestion() {
    if (!this.view || this.pending) return null;
    const { at, moves } = this.view;
    if (this.awaitsReply) return { at, simulations: this.strength, isReply: true };
    const glance = Math.min(GLANCE, this.#mostSimulations);
    const wanted = this.wantsDetail ? this.#mostSimulations : glance;
    if (!(this.insights.get(at)?.simulations >= (this.wantsDetail ? wanted : 0))) return { at, simulations: wanted };
    const missing = [...Array(moves.length + 1).keys()].find((each) => !this.insights.has(each));
    return missing === undefined ? null : { at: missing, simulations: glance };
  }

  async #answer({ at, simulations, isReply }) {
    const [seen, insights] = [this.view, this.insights];
    const insight = await ask("think", { sgf: seen.sgf, line: seen.line, at, simulations });
    this.fault = "";
    this.compilingSince = insight.compiling ? (this.compilingSince ?? Date.now()) : null;
    if (!insight.compiling) insights.set(at, insight); // a map that has been replaced meanwhile is no longer read
    this.#onChange();
    if (isReply && !insight.compiling) {
      const reply = async () => {
        if (seen !== this.view) return;
        const wasSaved = !this.#kept.isUnsaved; // the opponent's move alone is nothing to lose
        await this.#change("play", at, { action: insight.action });
        if (wasSaved) this.#kept.update({ savedSgf: this.view.sgf });
      };
      const fault = await this.#enqueue(reply);
      if (fault) throw new Error(fault);
    }
  }

  // Resolves to whether the person's action succeeded.
  async #act(action) {
    return !(await this.#enqueue(action, (refusal) => (this.refusal = refusal)));
  }

  // One at a time, each on the result of the last. Resolves to the message of its error, if any.
  #enqueue(action, onDone = () => {}) {
    this.pending += 1;
    this.#onChange();
    const done = this.#queue.then(action).then(
      () => "",
      (error) => error.message,
    );
    return (this.#queue = done.then((message) => {
      onDone(message);
      this.pending -= 1;
      this.#onChange();
      this.think();
      return message;
    }));
  }

  async #change(name, at, rest = {}) {
    this.#show(await ask(name, { ...this.#kept.position, at, ...rest }));
    const lastUnchanged = name === "mark" || name === "resume" || this.view.score ? at - 1 : at;
    this.insights = new Map([...this.insights].filter(([moves]) => moves <= lastUnchanged));
  }

  #begin(view, changes) {
    this.insights = new Map();
    this.#show(view, { savedSgf: view.sgf, othersChanged: false, ...changes });
  }

  #show(view, changes = {}) {
    const { sgf, line, at } = view;
    [this.view, this.fault] = [view, ""];
    this.#kept.update({ position: { sgf, line, at }, strength: this.strength, ...changes });
  }
}
