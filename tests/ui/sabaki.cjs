// Sabaki's own GTP client has an engine analyse the start, and then play both sides of a timed game. It prints JSON.
//
// node sabaki.cjs SIZE SECONDS_EACH PROGRAM ARGUMENT...

const { ControllerStateTracker } = require("@sabaki/gtp");

const [size, mainTime] = process.argv.slice(2, 4).map(Number);
const tracker = ControllerStateTracker.fromController(process.argv[4], process.argv.slice(5));
const { controller } = tracker;
const corner = (column, row) => "ABCDEFGHJKLMNOPQRST"[column ? size - 3 : 2] + (row ? size - 2 : 3);

async function send(name, args = [], onLine = () => {}) {
  const { error, content } = await controller.sendCommand({ name, args: args.map(String) }, ({ line }) => onLine(line));
  if (error) throw new Error(`${name}: ${content}`);
  return content;
}

async function analyse(found) {
  await send("kata-analyze", ["W", 1, "ownership", "true"], (line) => {
    if (!line.startsWith("info ")) return;
    const visits = [...line.matchAll(/ visits (\d+)/g)].reduce((sum, [, each]) => sum + Number(each), 0);
    if (visits > 200 && !(found.visits.at(-1) > 200)) controller.sendCommand({ name: "protocol_version" }); // as Sabaki stops it
    found.visits.push(visits);
    found.owners = line.split(" ownership ")[1].split(" ").length;
  });
}

async function play(found) {
  await tracker.sync({ timeSettings: { mainTime, byoyomiTime: 0, byoyomiStones: 0 } });
  while (found.moves.slice(-2).join() !== "pass,pass" && found.moves.length < 2 * size ** 2) {
    const colour = "WB"[found.moves.length % 2];
    await send("time_left", [colour, Math.max(0, Math.floor(found.secondsLeft[colour])), 0]);
    const began = Date.now();
    const answer = await send(colour === "W" ? "kata-genmove_analyze" : "lz-genmove_analyze", [colour, 10]);
    found.secondsLeft[colour] -= (Date.now() - began) / 1000;
    found.moves.push(answer.match(/^play (\w+)$/m)[1]);
  }
  found.board = (await send("showboard")).replace(/^\s*A/, "   A");
  found.score = await send("final_score");
}

async function main() {
  controller.start();
  // As Sabaki sends a record's first node: Black's stones as a handicap, and White's as moves.
  const history = [
    { name: "set_free_handicap", args: [corner(0, 0), corner(1, 1)] },
    ...[corner(0, 1), corner(1, 0)].map((vertex) => ({ name: "play", args: ["W", vertex] })),
  ];
  await tracker.sync({ komi: -1, boardsize: [size, size], history });
  const found = { visits: [], moves: [], secondsLeft: { B: mainTime, W: mainTime } };
  await analyse(found);
  await play(found);
  console.log(JSON.stringify(found));
}

main().finally(() => controller.stop(10_000));
