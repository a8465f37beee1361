// Joins the controls to the game. Text from a file reaches the page through `textContent` only.

import { Board } from "./board.js";
import { Game, ask } from "./game.js";
import { drawGraph, moveUnder } from "./graph.js";

const $ = (selector) => document.querySelector(selector);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const about = await ask("about", {});
const game = new Game(about.simulations, draw);
const board = new Board($("#board"), $("#cursor-name"), (point) => game.play(point));
let hinted = null; // the view for which a hint was asked
let saved = null; // the SGF as it was last saved or opened
let [openedFile, openedIndex] = [null, -1];

function say(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
  $(selector).hidden = !text;
}

function status(insight) {
  const { at, moves, ending, to_play: mover, recorded_result: recorded } = game.view;
  if (ending) return recorded ? `${ending} The record says ${recorded}.` : ending;
  if (hinted === game.view) return insight ? `Hint: ${insight.line[0]}.` : "Looking for a hint…";
  const last = moves[at - 1];
  const played = !last ? "" : `${capital(last.colour)} ${last.vertex === "pass" ? "passed" : `played ${last.vertex}`}. `;
  if (game.awaitsReply) return `${played}Thinking…`;
  return played + (mover === game.person && game.isAtEnd ? "Your move." : `${capital(mover)} to play.`);
}

function draw() {
  const { view } = game;
  const trouble = game.refusal || game.fault;
  say("#refusal", trouble && `${capital(trouble)}.`);
  $("main").setAttribute("aria-busy", !view || game.pending > 0 || game.awaitsReply);
  if (!view) return;
  const overlay = $("#overlay :checked").value;
  game.wantsDetail = overlay !== "" || hinted === view;
  const insight = game.insights.get(view.at);
  const detail = insight?.simulations >= about.simulations ? insight : null;
  const layers = view.score ? [] : [insight?.overlays[overlay], hinted === view && detail?.overlays.hint];
  board.show(view.board, layers.filter(Boolean).join(""), view.size, game.mayPlay ? view.to_play : null);
  drawGraph($("#graph"), game.insights, view.moves.length, view.at);

  say("#rules", view.rules);
  say("#status", status(detail));
  say("#comment", view.comment);
  const lacksOwners = overlay === "ownership" && insight && !("ownership" in insight.overlays);
  say("#caution", lacksOwners ? "This player predicts no owners." : view.caution);
  const line = hinted === view && detail?.line ? ` It expects ${detail.line.slice(0, 6).join(" ")}.` : "";
  $("#outlook").textContent = insight && !view.score ? insight.outlook + line : "";
  for (const colour of ["black", "white"]) {
    $(`#${colour} span`).textContent = $(`#${colour}`).title = view[colour] || capital(colour);
    $(`#${colour}`).classList.toggle("to-play", !view.ending && view.to_play === colour);
  }
  $("#compiling").hidden = game.compilingSince === null;
  const seconds = Math.round((Date.now() - game.compilingSince) / 1000);
  $("#compiling span").textContent = `Compiling the search for this board, once: ${seconds} s`;
  drawScore(view.score);
  drawControls(view);
}

function drawScore(score) {
  $("#score").hidden = !score;
  $("#score tbody").replaceChildren();
  for (const [part, points] of Object.entries(score ?? {})) {
    const row = $("#score tbody").insertRow();
    row.appendChild(document.createElement("th")).textContent = part;
    for (const each of points) row.insertCell().textContent = each;
  }
}

function drawControls({ at, moves, ending }) {
  $("#step").max = moves.length;
  if (!game.pending) $("#step").value = at;
  $("#move-count").textContent = `${at} / ${moves.length}`;
  $("#first").disabled = $("#back").disabled = at === 0;
  $("#last").disabled = $("#forward").disabled = game.isAtEnd;
  $("#pass").disabled = $("#hint").disabled = !game.mayPlay;
  $("#undo").disabled = game.undoTarget < 0;
  $("#resign").disabled = Boolean(ending) || !game.isAtEnd;
}

function mayLeaveGame() {
  const { view } = game;
  const isAtStake = view && view.moves.length > 2 && !view.ending && view.sgf !== saved;
  return !isAtStake || confirm("Leave this game without saving it?");
}

async function start() {
  if (await game.start(Number($("#size").value), $("#colour").value)) $("#collection").hidden = true;
}

async function open(file, number) {
  const { isOpen, games } = await game.open(file, number);
  if (isOpen) saved = game.view.sgf;
  if (!games) return;
  [openedFile, openedIndex] = [file, isOpen ? number - 1 : -1];
  $("#collection").hidden = games === 1;
  $("#collection select").replaceChildren(...Array.from({ length: games }, (_, i) => new Option(`${i + 1} of ${games}`)));
  $("#collection select").selectedIndex = openedIndex;
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([(saved = game.view.sgf)], { type: "application/x-go-sgf" }));
  link.download = "tibetan-go.sgf";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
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
  first: () => game.goTo(() => 0),
  back: () => game.goTo((at) => at - 1),
  forward: () => game.goTo((at) => at + 1),
  last: () => game.goTo(() => Infinity),
  graph: (event) => game.goTo(() => moveUnder($("#graph"), event, game.view.moves.length)),
  new: () => mayLeaveGame() && start(),
  open: () => $("#file").click(),
  save,
};
const keys = { p: "pass", u: "undo", h: "hint", Home: "first", PageUp: "back", PageDown: "forward", End: "last" };
const keysOffTheBoard = { ArrowLeft: "back", ArrowRight: "forward" };

for (const [id, click] of Object.entries(clicks)) $(`#${id}`).addEventListener("click", click);
$("#step").addEventListener("input", () => game.goTo(() => Number($("#step").value)));
$("#overlay").addEventListener("change", lookAgain);
$("#strength").addEventListener("change", ({ target }) => (game.strength = Number(target.value)));
$("#collection select").addEventListener("change", ({ target }) => {
  if (mayLeaveGame()) open(openedFile, target.selectedIndex + 1);
  else target.selectedIndex = openedIndex;
});
$("#file").addEventListener("change", ({ target }) => {
  if (target.files.length && mayLeaveGame()) open(target.files[0], 1);
  target.value = ""; // so that the same file can be chosen again
});
document.addEventListener("keydown", (event) => {
  const id = keys[event.key] ?? keys[event.key.toLowerCase()] ?? keysOffTheBoard[event.key];
  const isTaken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey;
  if (!id || isTaken || event.target.matches("select") || (event.target.matches("input") && event.key.length > 1)) return;
  event.preventDefault();
  $(`#${id}`).click();
});

for (const size of about.sizes) $("#size").add(new Option(`${size}×${size}`, size, false, size === about.size));
for (const { name, simulations } of about.strengths) {
  $("#strength").add(new Option(name, simulations, false, true));
  $("#strength").lastChild.title = simulations ? `${simulations} simulations a move` : "No search";
}
$("#colour").value = about.colour;
game.strength = Number($("#strength").value);
if (!(await game.restore(about.strengths.map((each) => each.simulations)))) await start();
$("#strength").value = game.strength;
