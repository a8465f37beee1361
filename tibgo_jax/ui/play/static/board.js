// The board as a control: it shows the server's picture, and turns clicks, taps and keys into points.

const COLUMNS = "ABCDEFGHJKLMNOPQRST";
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const FINGER = 30; // pixels: on a board with smaller cells, one tap chooses a point and a second plays it

export class Board {
  #element;
  #announcer;
  #onPlay;
  #shown = "";
  #size = 0;
  #mover = null; // the colour that the person may play now
  #cursor = null;
  #isTouch = false;

  constructor(element, announcer, onPlay) {
    [this.#element, this.#announcer, this.#onPlay] = [element, announcer, onPlay];
    element.addEventListener("pointerdown", (event) => (this.#isTouch = event.pointerType === "touch"));
    element.addEventListener("pointermove", (event) => event.pointerType === "mouse" && this.#point(this.#under(event)));
    element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#point(null));
    element.addEventListener("click", (event) => this.#click(this.#under(event)));
    element.addEventListener("keydown", (event) => this.#press(event));
    element.addEventListener("blur", () => this.#point(null));
  }

  // The picture and the overlay are the server's own drawing, and hold no text from a file.
  show(picture, overlay, size, mover) {
    if (size !== this.#size) this.#cursor = null;
    [this.#size, this.#mover] = [size, mover];
    if (picture + overlay !== this.#shown) {
      this.#shown = picture + overlay;
      this.#element.innerHTML = picture;
      this.#svg.insertAdjacentHTML("beforeend", `${overlay}<circle id="cursor" r="44"/>`);
    }
    this.#point(this.#cursor);
  }

  get #svg() {
    return this.#element.firstElementChild;
  }

  #under(event) {
    if (!this.#svg) return null;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.#svg.getScreenCTM().inverse());
    const [row, column] = [y, x].map((along) => Math.round(along / this.#svg.dataset.cell));
    return Math.min(row, column) >= 0 && Math.max(row, column) < this.#size ? row * this.#size + column : null;
  }

  #point(point) {
    this.#cursor = point;
    const cursor = this.#svg?.querySelector("#cursor");
    if (!cursor) return;
    cursor.setAttribute("visibility", point === null || !this.#mover ? "hidden" : "visible");
    cursor.setAttribute("class", this.#mover ?? "");
    cursor.setAttribute("cx", (point % this.#size) * this.#svg.dataset.cell);
    cursor.setAttribute("cy", Math.floor(point / this.#size) * this.#svg.dataset.cell);
  }

  #click(point) {
    if (point === null) return;
    const isFine = !this.#isTouch || this.#svg.getScreenCTM().a * this.#svg.dataset.cell >= FINGER;
    if (!isFine && point !== this.#cursor) return this.#point(point);
    this.#point(null);
    this.#onPlay(point);
  }

  #press(event) {
    const size = this.#size;
    const isPlay = event.key === "Enter" || event.key === " ";
    if (!size || event.altKey || event.ctrlKey || event.metaKey || !(isPlay || event.key in ARROWS)) return;
    event.preventDefault();
    if (isPlay && this.#cursor !== null) return this.#onPlay(this.#cursor);
    const middle = Math.floor(size / 2);
    const within = (line) => Math.min(size - 1, Math.max(0, line));
    const [row, column] =
      this.#cursor === null
        ? [middle, middle]
        : [Math.floor(this.#cursor / size), this.#cursor % size].map((line, i) => within(line + ARROWS[event.key][i]));
    this.#point(row * size + column);
    const vertex = `${COLUMNS[column]}${size - row}`;
    const there = this.#svg.querySelector(`[data-vertex="${vertex}"]`)?.getAttribute("class") ?? "empty";
    this.#announcer.textContent = `${vertex}, ${there}`;
  }
}
