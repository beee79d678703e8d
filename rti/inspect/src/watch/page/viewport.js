// Pans and zooms a picture, by mouse, wheel and fingers.

const MOST_SCALE = 4;
/** A small picture is not blown up beyond this to fill the frame. */
const MOST_FITTED_SCALE = 1.25;
/** A pointer that has moved more pixels than this is dragging, not clicking. */
const SLACK = 5;

export class Viewport {
  /** @type {SVGSVGElement | undefined} */
  #picture;
  #size = { width: 1, height: 1 };
  /** The point of the picture that is in the middle of the frame. */
  #centre = { x: 0, y: 0 };
  #scale = 1;
  /** Until the user moves it, it follows the frame's size. */
  #isFitted = true;
  /** @type {Map<number, { x: number, y: number }>} */
  #pointers = new Map();
  #travel = 0;
  #frame;

  /**
   * @param {HTMLElement} frame
   * @param {(target: Element) => void} onClick
   */
  constructor(frame, onClick) {
    this.#frame = frame;
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.#apply())).observe(frame);
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 500)), event);
    });
    frame.addEventListener("pointerdown", ({ pointerId, x, y, button }) => {
      if (this.#pointers.size === 0) this.#travel = 0;
      if (button === 0) this.#pointers.set(pointerId, { x, y });
    });
    addEventListener("pointermove", (event) => this.#drag(event));
    addEventListener("pointerup", (event) => this.#pointers.delete(event.pointerId));
    addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    frame.addEventListener("click", ({ target }) => {
      if (this.#travel <= SLACK && target instanceof Element) onClick(target);
    });
  }

  /** @param {SVGSVGElement} picture */
  show(picture) {
    const { width, height } = picture.viewBox.baseVal;
    this.#size = { width, height };
    this.#picture = picture;
    this.#frame.replaceChildren(picture);
    this.fit();
  }

  fit() {
    this.#centre = { x: this.#size.width / 2, y: this.#size.height / 2 };
    this.#scale = this.#fittedScale();
    this.#isFitted = true;
    this.#apply();
  }

  /**
   * Brings an element to the middle, large enough to read, unless it can be read where it is.
   * @param {Element} element
   */
  reveal(element) {
    const [own, frame] = [element, this.#frame].map((it) => it.getBoundingClientRect());
    const isWithin =
      own.left >= frame.left &&
      own.right <= frame.right &&
      own.top >= frame.top &&
      own.bottom <= frame.bottom;
    if (isWithin && this.#scale >= 0.4) return;
    const { x, y } = this.#fromMiddle({ x: own.x + own.width / 2, y: own.y + own.height / 2 });
    this.#pan(-x, -y);
    this.zoom(Math.max(1, 0.9 / this.#scale));
  }

  /**
   * @param {number} factor
   * @param {{ x: number, y: number }} [around] The point of the window that stays in place.
   */
  zoom(factor, around) {
    const { x, y } = around ? this.#fromMiddle(around) : { x: 0, y: 0 };
    this.#pan(-x, -y);
    this.#scale = Math.min(Math.max(this.#scale * factor, this.#fittedScale() / 2), MOST_SCALE);
    this.#pan(x, y);
  }

  /** @param {PointerEvent} event */
  #drag({ pointerId, x, y }) {
    const last = this.#pointers.get(pointerId);
    if (!last) return;
    this.#pointers.set(pointerId, { x, y });
    this.#travel += Math.hypot(x - last.x, y - last.y);
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    if (other) {
      const [before, after] = [last, { x, y }].map((it) =>
        Math.hypot(it.x - other.x, it.y - other.y),
      );
      if (before > 0) this.zoom(after / before, other);
    } else if (this.#travel > SLACK) {
      this.#pan(x - last.x, y - last.y);
    }
  }

  /** @type {(point: { x: number, y: number }) => { x: number, y: number }} */
  #fromMiddle({ x, y }) {
    const { left, top, width, height } = this.#frame.getBoundingClientRect();
    return { x: x - left - width / 2, y: y - top - height / 2 };
  }

  /** @type {(x: number, y: number) => void} In pixels. */
  #pan(x, y) {
    this.#centre = { x: this.#centre.x - x / this.#scale, y: this.#centre.y - y / this.#scale };
    this.#isFitted = false;
    this.#apply();
  }

  #fittedScale() {
    const { clientWidth, clientHeight } = this.#frame;
    const scale = Math.min(clientWidth / this.#size.width, clientHeight / this.#size.height);
    return Math.min(scale, MOST_FITTED_SCALE) || 1;
  }

  #apply() {
    const width = this.#frame.clientWidth / this.#scale;
    const height = this.#frame.clientHeight / this.#scale;
    const box = [this.#centre.x - width / 2, this.#centre.y - height / 2, width, height];
    this.#picture?.setAttribute("viewBox", box.join(" "));
  }
}
