// Black's win rate and lead over the game, with a dot after each of its largest mistakes.

const [LEFT, RIGHT, TOP, BOTTOM] = [36, 328, 9, 121]; // in the picture's viewBox
const LEAST_MOVES = 30;

const span = (moves) => Math.max(moves, LEAST_MOVES);

// `insights` holds what is known so far, by the number of moves played.
export function drawGraph(svg, insights, moves, at, mistakes) {
  const known = [...insights].sort(([a], [b]) => a - b);
  const leads = known.filter(([, insight]) => insight.lead !== null);
  const reach = 10 * Math.ceil(Math.max(1, ...leads.map(([, insight]) => Math.abs(insight.lead))) / 10);
  const x = (move) => LEFT + ((RIGHT - LEFT) * move) / span(moves);
  const y = (share) => BOTTOM - (BOTTOM - TOP) * share;
  const curve = (name, points, share) =>
    `<polyline class="${name}" points="${points.map(([move, insight]) => `${x(move)},${y(share(insight))}`).join(" ")}"/>`;
  const level = (share, lead) =>
    `<path class="rule" d="M${LEFT} ${y(share)}H${RIGHT}"/>` +
    `<text class="win-rate" x="${LEFT - 4}" y="${y(share) + 4}">${100 * share}%</text>` +
    `<text class="lead" x="${RIGHT + 4}" y="${y(share) + 4}">${lead}</text>`;
  svg.innerHTML = [
    level(0, `−${reach}`),
    level(0.5, "0"),
    level(1, `+${reach}`),
    `<path class="now" d="M${x(at)} ${TOP}V${BOTTOM}"/>`,
    curve("lead", leads, (insight) => 0.5 + insight.lead / (2 * reach)),
    curve("win-rate", known, (insight) => insight.win_rate),
    ...mistakes.map(({ number, win_rate: share }) => `<circle class="mistake" r="4" cx="${x(number)}" cy="${y(share)}"/>`),
  ].join("");
}

export function moveUnder(svg, event, moves) {
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  return Math.round((span(moves) * (x - LEFT)) / (RIGHT - LEFT));
}
