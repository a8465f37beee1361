// This tab's game, and its talk with the server. It touches no element of the page.

import { RETRY_MILLISECONDS, ask, insist } from "./server.js";

export class Game {
  view = null; // the server's account of the position shown, with the whole game as SGF
  insights = new Map(); // by the number of moves played; all from the player's whole search, so that they compare
  wantsDetail = false; // a hint or an overlay is on show
  intended = null; // the person's move, until the server has taken it
  refusal = ""; // of the person's last action
  fault = ""; // of the last search
  compilingSince = null;
  pending = 0; // actions under way

  #kept;
  #mostSimulations;
  #strength;
  #onChange;
  #queue = Promise.resolve();
  #isThinking = false;

  // `strength` gives the simulations of a reply.
  constructor(kept, mostSimulations, strength, onChange) {
    [this.#kept, this.#mostSimulations, this.#strength, this.#onChange] = [kept, mostSimulations, strength, onChange];
  }

  get person() {
    return this.#kept.person;
  }

  get isAtEnd() {
    return this.view.at === this.view.moves.length;
  }

  get isStudying() {
    return this.person === null || (this.view.is_over && this.view.has_own_steps);
  }

  // The person's move may be the one that the game already had there, so a reply can be due before its end.
  get awaitsReply() {
    const { at, ending, has_own_steps: isOwn, to_play: mover } = this.view;
    const isDue = this.#kept.replyAt === at || (this.isAtEnd && isOwn);
    return this.person !== null && isDue && !ending && mover !== this.person;
  }

  get mayPlay() {
    return !this.view.ending && (this.person === null || this.view.to_play === this.person);
  }

  // The position to which an undo goes back, or -1.
  get undoTarget() {
    const { moves, ending, score, line, recorded_moves: recorded } = this.view;
    const followed = this.#kept.followed.at(-1) ?? -1;
    if (!this.view.has_own_steps) return followed;
    if (!line && !this.isAtEnd) return -1;
    if (this.view.has_corrections || (!line && ending && !score)) return moves.length; // only a mark or a resignation
    const own = moves.findLastIndex((move) => move.colour === (this.person ?? move.colour));
    return line && moves.length === recorded ? recorded : own; // the first takes back only playing on
  }

  // Takes up the game that this tab had before it was reloaded. Whatever happens, that stays kept.
  restore() {
    const { replyAt } = this.#kept;
    const report = (fault) => ((this.fault = fault), this.#onChange());
    return this.#act(async () => this.#show(await insist("view", this.#kept.position, report), { replyAt }));
  }

  start(choices) {
    return this.#act(async () => this.#begin(await ask("new", choices), { person: choices.colour, file: null }));
  }

  // `mayLeave` is asked once the game is found sound. If it is not, resolves to how many games the file holds.
  async open(blob, name, number, mayLeave) {
    let games;
    await this.#act(async () => {
      try {
        const { around, ...view } = await ask(`open/${number}`, blob ?? this.#kept.blob);
        if (blob && !mayLeave()) return;
        const othersChanged = !blob && this.#kept.isUnsaved;
        this.#begin(view, { person: null, file: { name, number, games: view.games, around }, othersChanged });
      } catch (error) {
        games = error.games;
        throw new Error(`cannot open ${name}: ${error.message}`);
      }
    });
    return games;
  }

  // Once the game is counted, a point names a chain to mark dead or alive. In study, it may name a variation.
  play(action) {
    const seen = this.view;
    const branch = this.person === null ? seen.branches.findIndex((each) => each.action === action) : -1;
    if (branch >= 0) return this.switchTo(branch);
    if (this.awaitsReply) return; // the status says that the opponent is thinking
    if (this.mayPlay) this.intended = action;
    return this.#act(async () => {
      try {
        if (seen !== this.view) return; // the position that it meant is gone
        if (seen.may_mark) return await this.#change("mark", seen.at, { action });
        if (!this.mayPlay) throw new Error(seen.ending ? "the game is over" : "it is not your turn");
        await this.#change("play", seen.at, { action }, { replyAt: seen.at + 1 });
        this.#noteFollowed(seen.at);
      } finally {
        this.intended = null;
      }
    });
  }

  switchTo(branch) {
    return this.#actOnView(async ({ at }) => {
      await this.#change("switch", at, { branch });
      this.#kept.update({ replyAt: this.view.at });
      if (this.view.at > at) this.#noteFollowed(at);
    });
  }

  // In an opened record: the person takes the side that is to move, against the player; or goes back to study.
  takeOver() {
    return this.#actOnView(async ({ at, ending, to_play: colour }) => {
      if (ending && this.person === null) await this.#change("resume", at, { colour });
      this.#kept.update({ person: this.person === null ? colour : null, replyAt: null });
    });
  }

  resume() {
    return this.#actOnView(({ at, to_play: mover }) => this.#change("resume", at, { colour: this.person ?? mover }));
  }

  undo() {
    return this.#act(async () => {
      const at = this.undoTarget;
      if (at < 0) return;
      if (this.view.has_own_steps) await this.#change("undo", Math.max(at, this.view.recorded_moves));
      await this.#step(at, this.#kept.followed.filter((each) => each < at));
    });
  }

  resign() {
    return this.#actOnView(({ at, to_play: mover }) => this.#change("resign", at, { colour: this.person ?? mover }));
  }

  // `target` is asked when the earlier actions are done, so that quick presses add up.
  goTo(target) {
    return this.#act(() => this.#step(Math.max(0, Math.min(this.view.moves.length, target(this.view.at))), []));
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
    if (this.awaitsReply) return { at, simulations: this.#strength(), isReply: true };
    const whole = this.isStudying ? [] : Array(moves.length + 1).keys(); // a review draws its own graph
    const wanted = this.isStudying && !this.wantsDetail ? [] : [at, ...whole];
    const missing = wanted.find((each) => !this.insights.has(each));
    return missing === undefined ? null : { at: missing, simulations: this.#mostSimulations };
  }

  async #answer({ at, simulations, isReply }) {
    const [seen, insights] = [this.view, this.insights];
    const insight = await ask("think", { sgf: seen.sgf, line: seen.line, at, simulations });
    this.fault = "";
    this.compilingSince = insight.compiling ? (this.compilingSince ?? Date.now()) : null;
    // A map that has been replaced meanwhile is no longer read.
    if (!insight.compiling && simulations === this.#mostSimulations) insights.set(at, insight);
    this.#onChange();
    if (isReply && !insight.compiling) {
      const reply = async () => {
        if (seen !== this.view || !this.awaitsReply) return;
        const wasSaved = !this.#kept.isUnsaved; // the opponent's move alone is nothing to lose
        await this.#change("play", at, { action: insight.action });
        if (wasSaved) this.#kept.update({ savedSgf: this.view.sgf });
      };
      const fault = await this.#enqueue(reply);
      if (fault) throw new Error(fault);
    }
  }

  async #step(at, followed) {
    if (at !== this.view.at) this.#show(await ask("view", { ...this.#kept.position, at }));
    this.#kept.update({ followed });
  }

  // A move that the record already has adds nothing to it, and an undo only steps back over it.
  #noteFollowed(at) {
    if (!this.view.has_own_steps) this.#kept.update({ followed: [...this.#kept.followed, at] });
  }

  // It is dropped if the position that the person saw has gone meanwhile, as after the first half of a double click.
  #actOnView(action) {
    const seen = this.view;
    return this.#act(async () => seen === this.view && action(seen));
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

  async #change(name, at, rest = {}, changes = {}) {
    this.#show(await ask(name, { ...this.#kept.position, at, ...rest }), changes);
    const lastUnchanged = ["mark", "resume", "switch"].includes(name) || this.view.score ? at - 1 : at;
    this.insights = new Map([...this.insights].filter(([moves]) => moves <= lastUnchanged));
  }

  #begin(view, changes) {
    this.insights = new Map();
    this.#show(view, { savedSgf: view.sgf, othersChanged: false, followed: [], ...changes });
  }

  #show(view, changes = {}) {
    const { sgf, line, at } = view;
    [this.view, this.fault] = [view, ""];
    this.#kept.update({ position: { sgf, line, at }, replyAt: null, ...changes });
  }
}
