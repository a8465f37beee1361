// Joins the controls to the game. Text from a file reaches the page through `textContent` only.

import { Board } from "./board.js";
import { Game } from "./game.js";
import { drawGraph, moveUnder } from "./graph.js";
import { Kept } from "./kept.js";
import { insist } from "./server.js";

const $ = (selector) => document.querySelector(selector);
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const kept = new Kept();
$("#save").addEventListener("click", () => kept.position && kept.download()); // even if the server is gone

const about = await insist("about", {}, (fault) => say("#refusal", `${capital(fault)}.`));
const game = new Game(kept, about.simulations, draw);
const board = new Board($("#board"), $("#cursor-name"), (point) => game.play(point));
let hinted = null; // the view for which a hint was asked
let offered = null; // a file whose first game did not open, while its others are on offer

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
  $("#marking").hidden = !view.may_mark;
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
  $("#resign").disabled = Boolean(ending) || !game.isAtEnd || game.person === null;
}

function mayLeaveGame() {
  return !kept.isUnsaved || confirm("Leave this game without saving it?");
}

function drawCollection(games = kept.file?.games ?? 1) {
  $("#collection").hidden = games === 1;
  $("#collection select").replaceChildren(...Array.from({ length: games }, (_, i) => new Option(`${i + 1} of ${games}`)));
  $("#collection select").selectedIndex = offered ? -1 : kept.file?.number - 1;
}

async function start() {
  if (await game.start(Number($("#size").value), $("#colour").value)) offered = null;
  if (!offered) drawCollection();
}

// Without a file, another game of the one that is open, which keeps what was added to this one.
async function open(file, number) {
  const before = kept.file;
  const games = await game.open(file, file?.name ?? before.name, number, mayLeaveGame);
  offered = games && kept.file === before ? file : null;
  drawCollection(offered ? games : undefined);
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
  resume: () => game.resume(),
};
const keys = { p: "pass", u: "undo", h: "hint", Home: "first", PageUp: "back", PageDown: "forward", End: "last" };
const keysOffTheBoard = { ArrowLeft: "back", ArrowRight: "forward" };

for (const [id, click] of Object.entries(clicks)) {
  $(`#${id}`).addEventListener("click", (event) => (game.view || id === "new" || id === "open") && click(event));
}
$("#step").addEventListener("input", () => game.goTo(() => Number($("#step").value)));
$("#overlay").addEventListener("change", lookAgain);
$("#strength").addEventListener("change", ({ target }) => (game.strength = Number(target.value)));
$("#collection select").addEventListener("change", ({ target }) => open(offered, target.selectedIndex + 1));
$("#file").addEventListener("change", ({ target }) => {
  if (target.files.length) open(target.files[0], 1);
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
if (about.strengths.some((each) => each.simulations === kept.strength)) $("#strength").value = kept.strength;
game.strength = Number($("#strength").value);
drawCollection();
await (kept.position ? game.restore() : start());
