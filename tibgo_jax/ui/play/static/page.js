// Joins the controls to the game.

import { Board } from "./board.js";
import { newGame, setUpChoices, strength } from "./choices.js";
import { $, capital, enable, isEnabled, say } from "./elements.js";
import { Files } from "./files.js";
import { Game } from "./game.js";
import { drawGraph, moveUnder } from "./graph.js";
import { Kept } from "./kept.js";
import { drawBranches, drawReview, drawScore, holdMistakesStill } from "./panels.js";
import { setUpPrimer } from "./primer.js";
import { Review } from "./review.js";
import { insist } from "./server.js";

const kept = new Kept();
$("#save").addEventListener("click", () => kept.position && kept.download()); // even if the server is gone

const about = await insist("about", {}, (fault) => say("#refusal", `${capital(fault)}.`));
const game = new Game(kept, about.simulations, strength, draw);
const review = new Review(draw);
const files = new Files(game, kept, mayLeaveGame, showStatus);
const board = new Board($("#board"), $("#cursor-name"), $("#tap-again"), (point) => game.play(point));
let hinted = null; // the view for which a hint was asked
let chosen = null; // the position of the mistake last chosen: only that one is drawn over a record's own marks

function status(insight) {
  const { at, moves, ending, to_play: mover, recorded_result: recorded } = game.view;
  if (ending) return recorded ? `${ending} The record says ${recorded}.` : ending;
  if (hinted === game.view) return insight?.line ? `Hint: ${insight.line[0]}.` : "Looking for a hint…";
  const last = moves[at - 1];
  const played = !last ? "" : `${capital(last.colour)} ${last.vertex === "pass" ? "passed" : `played ${last.vertex}`}. `;
  if (game.awaitsReply) return `${played}Thinking…`;
  return played + (mover === game.person && !game.isStudying ? "Your move." : `${capital(mover)} to play.`);
}

function draw() {
  const { view } = game;
  review.follow(view && game.isStudying ? view : null);
  const trouble = game.refusal || game.fault || review.fault;
  say("#refusal", trouble && `${capital(trouble)}.`);
  $("main").setAttribute("aria-busy", !view || game.pending > 0 || game.awaitsReply);
  $("#waiting").hidden = !game.pending;
  files.draw();
  if (!view) return;

  const overlay = $("#overlay :checked").value;
  game.wantsDetail = overlay !== "" || (hinted === view && !review.isOn);
  const outlooks = review.isOn ? new Map(review.positions.entries()) : game.insights;
  const outlook = outlooks.get(view.at);
  const detail = game.insights.get(view.at);
  const isFree = overlay === "" && (!view.has_marks || chosen === view.at);
  const advice = hinted === view ? outlook?.hint : isFree && review.mistakeAt(view.at)?.overlay;
  const layers = view.score ? [] : [detail?.overlays[overlay], advice];
  const mover = view.may_mark ? "marking" : game.mayPlay ? view.to_play : null;
  board.show(view.board, layers.filter(Boolean).join(""), view.size, mover, game.intended);
  drawGraph($("#graph"), outlooks, view.moves.length, view.at, review.mistakes ?? []);
  drawReview(review, view.at, (at) => ((chosen = at), game.goTo(() => at)));
  drawBranches(view.branches, (branch) => game.switchTo(branch));
  drawScore(view.score);
  drawControls(view);

  say("#rules", view.rules);
  say("#status", status(outlook));
  say("#doubts", view.doubts);
  say("#comment", view.comment);
  const lacksOwners = overlay === "ownership" && detail && !("ownership" in detail.overlays);
  say("#caution", lacksOwners ? "This player predicts no owners." : view.caution);
  const line = hinted === view && outlook?.line ? ` It expects ${outlook.line.slice(0, 6).join(" ")}.` : "";
  $("#outlook").textContent = outlook && !view.score ? outlook.outlook + line : "";
  for (const colour of ["black", "white"]) {
    $(`#${colour} span`).textContent = $(`#${colour}`).title = view[colour] || capital(colour);
    $(`#${colour}`).classList.toggle("to-play", !view.ending && view.to_play === colour);
  }
  $("#compiling").hidden = game.compilingSince === null;
  const seconds = Math.round((Date.now() - game.compilingSince) / 1000);
  $("#compiling span").textContent = `Compiling the search for this board, once: ${seconds} s`;
  $("#marking").hidden = !view.may_mark;
}

function drawControls({ at, moves, ending, line, to_play: mover }) {
  $("#step").max = moves.length;
  if (!game.pending) $("#step").value = at;
  $("#move-count").textContent = `${at} / ${moves.length}`;
  for (const id of ["#first", "#back"]) enable(id, at > 0);
  for (const id of ["#last", "#forward"]) enable(id, !game.isAtEnd);
  enable("#pass", game.mayPlay);
  enable("#hint", !ending && (game.mayPlay || game.isStudying));
  enable("#undo", game.undoTarget >= 0);
  enable("#resign", !ending && game.isAtEnd);
  $("#resign").hidden = Boolean(line);
  $("#take-over").hidden = !kept.file || (!line && Boolean(ending));
  $("#take-over").textContent = game.person ? "Stop playing" : `Play on as ${capital(mover)}`;
}

function mayLeaveGame() {
  return !kept.isUnsaved || confirm("Leave this game without saving it?");
}

function showStatus() {
  $("aside").scrollTo(0, 0);
}

function lookAgain() {
  draw();
  game.think();
}

const clicks = {
  pass: () => game.play(game.view.size ** 2),
  undo: () => game.undo(),
  hint: () => ((hinted = game.view), lookAgain()),
  resign: () => game.resign(),
  "take-over": () => game.takeOver(),
  first: () => game.goTo(() => 0),
  back: () => game.goTo((at) => at - 1),
  forward: () => game.goTo((at) => at + 1),
  last: () => game.goTo(() => Infinity),
  graph: (event) => game.goTo(() => moveUnder($("#graph"), event, game.view.moves.length)),
  new: () => mayLeaveGame() && game.start(newGame()).then((hasBegun) => hasBegun && showStatus()),
  open: () => $("#file").click(),
  resume: () => game.resume(),
};
const keys = { p: "pass", u: "undo", h: "hint", Home: "first", PageUp: "back", PageDown: "forward", End: "last" };
const keysOffTheBoard = { ArrowLeft: "back", ArrowRight: "forward" };

for (const [id, click] of Object.entries(clicks)) {
  const isReady = () => isEnabled($(`#${id}`)) && (game.view || id === "new" || id === "open");
  // Only stepping is meant twice. By its second click another button may lie under the pointer.
  const isMeant = (event) => event.detail < 2 || $("nav").contains(event.target);
  $(`#${id}`).addEventListener("click", (event) => isReady() && isMeant(event) && click(event));
}
$("#step").addEventListener("input", () => game.goTo(() => Number($("#step").value)));
$("#overlay").addEventListener("change", lookAgain);
document.addEventListener("keydown", (event) => {
  const id = keys[event.key] ?? keys[event.key.toLowerCase()] ?? keysOffTheBoard[event.key];
  const isTaken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey || $("#primer").open;
  const isTyping = event.target.matches("select, #komi") || (event.target.matches("input") && event.key.length > 1);
  if (!id || isTaken || isTyping) return;
  event.preventDefault();
  $(`#${id}`).click();
});

setUpChoices(about, kept);
holdMistakesStill();
setUpPrimer(about.is_tibetan);
await (kept.position ? game.restore() : game.start(newGame()));
