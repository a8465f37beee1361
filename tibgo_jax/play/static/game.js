// This tab's game, and its talk with the server. It touches no element of the page.

const GLANCE = 16; // simulations for a point of the graph: few, so that a reply never waits for one
const RETRY_MILLISECONDS = 3000;
const STORE = "tibgo-game";

export async function ask(name, body) {
  const isFile = body instanceof Blob;
  let response;
  try {
    response = await fetch(`api/${name}`, { method: "POST", body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error("the server does not answer: is tibgo play still running? You can still save the game");
  }
  const answer = await response.json().catch(() => ({ error: `the server failed with status ${response.status}` }));
  if (answer.error) throw Object.assign(new Error(answer.error), { games: answer.games });
  return answer;
}

export class Game {
  view = null; // the server's account of the position shown, with the whole game as SGF
  person = null; // "black" or "white"; null in an opened record, where the person moves for both
  insights = new Map(); // by the number of moves played
  strength = 0;
  wantsDetail = false; // a hint or an overlay is on show
  refusal = ""; // of the person's last action
  fault = ""; // of the last search
  compilingSince = null;
  pending = 0; // actions under way

  #mostSimulations;
  #onChange;
  #queue = Promise.resolve();
  #isThinking = false;

  constructor(mostSimulations, onChange) {
    [this.#mostSimulations, this.#onChange] = [mostSimulations, onChange];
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
    const { moves, ending, score } = this.view;
    if (!this.isAtEnd) return -1;
    if (ending && !score) return moves.length; // only the resignation
    return moves.findLastIndex((move) => this.person === null || move.colour === this.person);
  }

  // Takes up the game that this tab had before it was reloaded.
  async restore(strengths) {
    try {
      const { person, strength, sgf, at } = JSON.parse(sessionStorage.getItem(STORE));
      if (strengths.includes(strength)) this.strength = strength;
      await this.#act(async () => this.#begin(await ask("view", { sgf, at }), person));
    } catch {
      // There is none.
    }
    return this.view !== null;
  }

  start(size, colour) {
    return this.#act(async () => this.#begin(await ask("new", { size, colour }), colour));
  }

  // Resolves to whether that game opened, and how many the file holds if that is known.
  async open(file, number) {
    let games;
    const isOpen = await this.#act(async () => {
      try {
        this.#begin(await ask(`open/${number}`, file), null);
        games = this.view.games;
      } catch (error) {
        games = error.games;
        throw error;
      }
    });
    return { isOpen, games };
  }

  play(action) {
    const seen = this.view;
    return this.#act(async () => {
      if (seen !== this.view) return; // a double click: the position that it meant is gone
      if (!this.mayPlay) throw new Error(this.view.ending ? "the game is over" : "it is not your turn");
      await this.#change("play", this.view.at, { action });
    });
  }

  undo() {
    return this.#act(async () => this.undoTarget >= 0 && this.#change("undo", this.undoTarget));
  }

  resign() {
    return this.#act(() => this.#change("resign", this.view.at, { colour: this.person ?? this.view.to_play }));
  }

  // `target` is asked when the earlier actions are done, so that quick presses add up.
  goTo(target) {
    return this.#act(async () => {
      const at = Math.max(0, Math.min(this.view.moves.length, target(this.view.at)));
      if (at !== this.view.at) this.#show(await ask("view", { sgf: this.view.sgf, at }));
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
    const insight = await ask("think", { sgf: seen.sgf, at, simulations });
    this.fault = "";
    this.compilingSince = insight.compiling ? (this.compilingSince ?? Date.now()) : null;
    if (!insight.compiling) insights.set(at, insight); // a map that has been replaced meanwhile is no longer read
    this.#onChange();
    if (isReply && !insight.compiling) {
      const reply = async () => seen === this.view && this.#change("play", at, { action: insight.action });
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
    this.#show(await ask(name, { sgf: this.view.sgf, at, ...rest }));
    this.insights = new Map([...this.insights].filter(([moves]) => moves <= at));
  }

  #begin(view, person) {
    [this.person, this.insights] = [person, new Map()];
    this.#show(view);
  }

  #show(view) {
    this.view = view;
    const kept = { person: this.person, strength: this.strength, sgf: view.sgf, at: view.at };
    try {
      sessionStorage.setItem(STORE, JSON.stringify(kept));
    } catch {
      // Without storage, a reload starts a new game.
    }
  }
}
