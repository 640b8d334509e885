// The points of the prompt, the knob that turns it, and the buttons that edit it.

import { add, dot, norm, rotate } from "../model/maths.js";
import { Random } from "../model/random.js";
import { MOST_DEMONSTRATIONS, drawExample, newTask, place } from "../state/prompt.js";
import { shade } from "./colour.js";
import { arrowKeys, button, onDrag, onKeys, pointerAt } from "./controls.js";
import { RIM, fromPixels, toPixels } from "./disc.js";
import { assign, box, caption, circle, svg } from "./dom.js";
import { labelOf, signed } from "./words.js";

/** @import { Example } from "../model/maths.js" */
/** @import { Prompt } from "../state/prompt.js" */
/** @import { Store } from "../state/store.js" */

const QUERY = -1; // its index, beside the demonstrations' 0, 1, …
const NONE = -2;
const KEY_STEP = 5; // in pixels, or in degrees

export class PromptEditor {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.selected = NONE;
    /** @type {SVGGElement[]} */
    this.handles = [];
    this.points = svg("g");
    this.query = this.handle(QUERY);
    this.knob = this.rotationKnob();
    this.adders = [1, -1].map((y) => button(`Add ${labelOf(y)}`, (click) => this.addTypical(y, click)));
    this.relabeller = button("Relabel", () => this.relabel());
    this.remover = button("Remove", () => this.remove());
    this.toolbar = box(
      "pg-toolbar",
      button("New task", () => this.replace(newTask(store.state.plane)), { class: "pg-primary" }),
      ...this.adders,
      this.relabeller,
      this.remover,
      button("Clear", () => this.replace({ demonstrations: [] })),
    );
    onKeys(this.toolbar, this.editingKeys());
    store.watch(["prompt", "plane"], () => this.draw());
  }

  get prompt() {
    return this.store.state.prompt;
  }

  /** @param {Partial<Prompt>} changes */
  change(changes) {
    this.store.set({ prompt: { ...this.prompt, ...changes } });
  }

  /** @param {Partial<Prompt>} changes */
  replace(changes) {
    this.change(changes);
    this.select(NONE);
  }

  /** @param {number} index */
  example(index) {
    return index === QUERY ? this.prompt.query : this.prompt.demonstrations[index];
  }

  /** @param {number} index @param {Partial<Example>} changes */
  edit(index, changes) {
    const example = { ...this.example(index), ...changes };
    if (index === QUERY) this.change({ query: example });
    else this.change({ demonstrations: this.prompt.demonstrations.with(index, example) });
  }

  relabel() {
    this.edit(this.selected, { y: -this.example(this.selected).y });
  }

  remove() {
    if (this.selected < 0) return;
    this.change({ demonstrations: this.prompt.demonstrations.toSpliced(this.selected, 1) });
    const count = this.prompt.demonstrations.length;
    this.select(count ? Math.min(this.selected, count - 1) : NONE);
  }

  /** @param {Example} example */
  append(example) {
    const { demonstrations } = this.prompt;
    if (demonstrations.length >= MOST_DEMONSTRATIONS) return;
    this.change({ demonstrations: [...demonstrations, example] });
    this.select(demonstrations.length);
  }

  /** @param {number} y @param {MouseEvent} click */
  addTypical(y, click) {
    this.append(drawExample(this.store.state.plane, y, new Random(Math.random(), "example")));
    if (click.detail) this.focusSelected(); // pressed by a key, the button keeps the focus to be pressed again
  }

  /**
   * A click on an empty part of `picture` adds a point of the nearer class. The store hears of each drag in it.
   * @param {SVGSVGElement} picture
   */
  attach(picture) {
    picture.addEventListener("gotpointercapture", () => this.store.set({ dragging: true }));
    picture.addEventListener("lostpointercapture", () => this.store.set({ dragging: false }));
    picture.querySelector(".pg-face")?.addEventListener("click", (event) => {
      const x = this.pointAt(pointerAt(/** @type {MouseEvent} */ (event), picture));
      this.append({ x, y: dot(x, this.store.state.plane.mean) < 0 ? -1 : 1 });
      this.focusSelected();
    });
  }

  /** @param {number} index */
  select(index) {
    this.selected = index;
    this.draw();
  }

  focusSelected() {
    (this.handles[this.selected] ?? this.query).focus({ preventScroll: true });
  }

  /** @param {number[]} pixels */
  pointAt(pixels) {
    const { angle, reach } = this.prompt;
    return place(rotate(fromPixels(pixels, reach), -angle), reach);
  }

  /** @param {number} index */
  pixelsOf(index) {
    return toPixels(rotate(this.example(index).x, this.prompt.angle), this.prompt.reach);
  }

  /** @param {number} index */
  handle(index) {
    const size = index === QUERY ? 10 : 6;
    const element = svg(
      "g",
      { class: `pg-handle ${index === QUERY ? "pg-query" : "pg-point"}`, role: "button" },
      circle("pg-halo", [0, 0], size + 5),
      circle("pg-dot", [0, 0], size),
      index === QUERY ? caption("pg-glyph", [0, 0], "?") : svg("path", { class: "pg-glyph" }),
    );
    /** @type {(move: number) => void} */
    const visit = (move) => {
      const count = this.prompt.demonstrations.length + 1;
      this.select(((index + 1 + move + count) % count) - 1);
      this.focusSelected();
    };
    element.addEventListener("focus", () => this.select(index));
    element.addEventListener("dblclick", () => this.relabel());
    onDrag(element, (pixels) => this.edit(index, { x: this.pointAt(pixels) }));
    onKeys(element, {
      ...this.editingKeys(),
      Enter: () => this.relabel(),
      " ": () => this.relabel(),
      PageDown: () => visit(1),
      PageUp: () => visit(-1),
    });
    return element;
  }

  /** They act on the selected point, from the toolbar too. */
  editingKeys() {
    const discard = () => {
      if (this.selected < 0) return;
      this.remove();
      this.focusSelected();
    };
    const nudges = arrowKeys((right, up) => {
      const index = this.selected;
      if (index !== NONE)
        this.edit(index, { x: this.pointAt(add(this.pixelsOf(index), [right, -up], KEY_STEP)) });
    });
    return { ...nudges, Delete: discard, Backspace: discard };
  }

  rotationKnob() {
    const element = svg(
      "g",
      {
        class: "pg-handle pg-knob",
        role: "slider",
        tabindex: 0,
        "aria-label": "Rotation of the task",
        "aria-valuemax": 360,
      },
      circle("pg-halo", [0, 0], 16),
      circle("pg-dot", [0, 0], 12),
      svg("path", { class: "pg-glyph", d: "M0 -6V6M-3.5 -3L0 -6.5L3.5 -3M-3.5 3L0 6.5L3.5 3" }),
    );
    /** @type {(degrees: number) => void} */
    const turnTo = (degrees) => this.change({ angle: (Math.round(degrees) + 720) % 360 });
    onDrag(element, ([x, y]) => norm([x, y]) && turnTo((Math.atan2(-y, x) * 180) / Math.PI));
    onKeys(
      element,
      arrowKeys((right, up) => turnTo(this.prompt.angle + KEY_STEP * (right + up))),
    );
    return element;
  }

  /** Handles outlive a redraw, because they hold the pointer and the focus. */
  draw() {
    const { angle, demonstrations } = this.prompt;
    const count = demonstrations.length;
    if (this.selected >= count) this.selected = NONE;
    this.handles.splice(count).forEach((element) => element.remove());
    while (this.handles.length < count)
      this.handles.push(this.points.appendChild(this.handle(this.handles.length)));

    this.handles.forEach((element, index) => this.drawHandle(element, index));
    this.drawHandle(this.query, QUERY);
    assign(this.knob, {
      transform: `translate(${toPixels(rotate([RIM, 0], angle), RIM)}) rotate(${-angle})`,
      "aria-valuenow": angle,
    });
    this.relabeller.disabled = this.selected === NONE;
    this.remover.disabled = this.selected < 0;
    for (const adder of this.adders) adder.disabled = count >= MOST_DEMONSTRATIONS;
  }

  /** @param {SVGGElement} element @param {number} index */
  drawHandle(element, index) {
    const { x, y } = this.example(index);
    const name = index === QUERY ? "Query" : `Demonstration ${index + 1}`;
    const [, body, glyph] = element.children;
    assign(element, {
      transform: `translate(${this.pixelsOf(index)})`,
      tabindex: index === QUERY || index === Math.max(this.selected, 0) ? 0 : -1,
      "aria-label": `${name}, class ${labelOf(y)}, at ${rotate(x, this.prompt.angle).map(signed).join(", ")}`,
      "aria-current": index === this.selected,
      "data-label": y,
    });
    assign(body, index === QUERY ? { stroke: shade(y) } : { fill: shade(y) });
    if (index !== QUERY) assign(glyph, { d: y > 0 ? "M-3 0H3M0 -3V3" : "M-3 0H3" });
  }
}
