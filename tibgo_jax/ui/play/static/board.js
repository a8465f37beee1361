// The board as a control: it shows the server's picture, and turns clicks, taps and keys into points.

const COLUMNS = "ABCDEFGHJKLMNOPQRST";
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const FINGER = 30; // pixels: on a board with smaller cells, one tap chooses a point and a second plays it

export class Board {
  #element;
  #announcer;
  #tapAgain;
  #onPlay;
  #shown = "";
  #size = 0;
  #mover = null; // the colour that the person may play now, or "marking"
  #cursor = null;
  #clicked = null;
  #isTouch = false;

  constructor(element, announcer, tapAgain, onPlay) {
    [this.#element, this.#announcer, this.#tapAgain, this.#onPlay] = [element, announcer, tapAgain, onPlay];
    element.addEventListener("pointerdown", (event) => (this.#isTouch = event.pointerType === "touch"));
    element.addEventListener("pointermove", (event) => event.pointerType === "mouse" && this.#point(this.#under(event)));
    element.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.#point(null));
    element.addEventListener("click", (event) => this.#click(this.#under(event), event.detail > 1));
    element.addEventListener("keydown", (event) => this.#press(event));
    element.addEventListener("blur", () => this.#point(null));
  }

  // The picture and the overlay are the server's own drawing, in which a file's labels are escaped.
  // `intended` is a move of the person's that the picture lacks so far.
  show(picture, overlay, size, mover, intended) {
    if (size !== this.#size) this.#point(null);
    [this.#size, this.#mover] = [size, mover];
    if (picture + overlay !== this.#shown) {
      this.#shown = picture + overlay;
      this.#element.innerHTML = picture;
      this.#svg.insertAdjacentHTML("beforeend", `${overlay}<circle id="intended" r="47"/><circle id="cursor" r="44"/>`);
    }
    const isFree = intended !== null && intended < size ** 2 && this.#content(intended) === "empty";
    this.#place("#intended", isFree ? intended : null);
    this.#place("#cursor", this.#cursor);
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

  #vertex(point) {
    return `${COLUMNS[point % this.#size]}${this.#size - Math.floor(point / this.#size)}`;
  }

  #content(point) {
    return this.#svg.querySelector(`[data-vertex="${this.#vertex(point)}"]`)?.getAttribute("class") ?? "empty";
  }

  #point(point) {
    this.#cursor = point;
    this.#tapAgain.hidden = true;
    this.#place("#cursor", point);
  }

  #place(selector, point) {
    const stone = this.#svg?.querySelector(selector);
    if (!stone) return;
    stone.setAttribute("visibility", point === null || !this.#mover ? "hidden" : "visible");
    stone.setAttribute("class", this.#mover ?? "");
    stone.setAttribute("cx", (point % this.#size) * this.#svg.dataset.cell);
    stone.setAttribute("cy", Math.floor(point / this.#size) * this.#svg.dataset.cell);
  }

  #click(point, isRepeat) {
    if (point === null) return;
    const isFine = !this.#isTouch || this.#svg.getScreenCTM().a * this.#svg.dataset.cell >= FINGER;
    if (!isFine && point !== this.#cursor) {
      this.#point(point);
      this.#tapAgain.textContent = `Tap ${this.#vertex(point)} again to confirm`;
      this.#tapAgain.hidden = false;
      return;
    }
    if (isFine && isRepeat && point === this.#clicked) return; // the second half of a double click
    this.#clicked = point;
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
    this.#announcer.textContent = `${this.#vertex(this.#cursor)}, ${this.#content(this.#cursor)}`;
  }
}
