// Buttons, sliders and dragging, by mouse, touch and keyboard.

import { letFingersScroll } from "../../touch.js";
import { add, norm } from "../model/maths.js";
import { assign, html, write } from "./dom.js";
import { plain } from "./words.js";

/** @import { Settings } from "../model/settings.js" */
/** @import { Attributes, Child } from "./dom.js" */

/** @param {Child | Child[]} content @param {(event: MouseEvent) => void} press @param {Attributes} attributes */
export function button(content, press, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, ...[content].flat());
  element.addEventListener("click", press);
  return element;
}

/**
 * A slider whose stops may change, and whose value may lie between them.
 * @param {string} label @param {(value: number) => void} move
 */
export function slider(label, move) {
  const input = html("input", { type: "range", "aria-label": label, autocomplete: "off" });
  const output = html("b");
  let current = [0];
  letFingersScroll(input);
  input.addEventListener("input", () => move(current[input.valueAsNumber]));
  return {
    element: html("label", { class: "pg-slider" }, html("span", {}, label), output, input),
    /** @param {number} value @param {number[]} stops */
    show(value, stops) {
      const distances = stops.map((stop) => Math.abs(stop - value));
      current = stops;
      assign(input, { max: stops.length - 1, "aria-valuetext": plain(value) });
      input.valueAsNumber = distances.indexOf(Math.min(...distances));
      write(output, plain(value));
    },
  };
}

/**
 * Round values of ε, which run a little past the admissible range.
 * @param {Settings} settings
 */
export function epsilonStops({ mean, dimension }) {
  const most = (1.1 * norm(mean)) / Math.sqrt(dimension);
  const gap = 10 ** Math.floor(Math.log10(most / 20));
  const stride = most / gap > 100 ? 2 * gap : gap;
  return Array.from({ length: Math.ceil(most / stride) + 1 }, (_, i) => Number((i * stride).toPrecision(3)));
}

/**
 * Where a pointer is, in the units of `picture`.
 * @param {MouseEvent} event @param {SVGSVGElement} picture
 */
export function pointerAt({ clientX, clientY }, picture) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(picture.getScreenCTM()?.inverse());
  return [x, y];
}

/** Where each handle that is being dragged was taken, from its centre. @type {WeakMap<Element, number[]>} */
const grips = new WeakMap();

/** A handle's centre is its own origin. @param {SVGGElement} handle */
function centreOf(handle) {
  const { e, f } = handle.transform.baseVal.getItem(0).matrix;
  return [e, f];
}

/** The handle whose dot is nearest. @param {SVGSVGElement} picture @param {number[]} pointer */
function nearestHandle(picture, pointer) {
  const handles = /** @type {SVGGElement[]} */ ([...picture.querySelectorAll(".pg-handle")]);
  const distances = handles.map(
    (handle) =>
      norm(add(pointer, centreOf(handle), -1)) - Number(handle.querySelector(".pg-dot")?.getAttribute("r")),
  );
  return handles[distances.indexOf(Math.min(...distances))];
}

/**
 * Tells `move` where the pointer drags `handle`.
 * @param {SVGGElement} handle @param {(to: number[]) => void} move
 */
export function onDrag(handle, move) {
  const picture = () => /** @type {SVGSVGElement} */ (handle.ownerSVGElement);
  // A finger on a handle must not scroll the page. Anywhere else it should.
  handle.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  handle.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const pointer = pointerAt(event, picture());
    // A finger's targets are wide and overlap, so the one on top may be a neighbour's.
    const taken = event.pointerType === "touch" ? nearestHandle(picture(), pointer) : handle;
    grips.set(taken, add(pointer, centreOf(taken), -1));
    taken.setPointerCapture(event.pointerId);
    taken.focus({ preventScroll: true });
  });
  handle.addEventListener("pointermove", (event) => {
    const grip = grips.get(handle);
    if (grip) move(add(pointerAt(event, picture()), grip, -1));
  });
  handle.addEventListener("lostpointercapture", () => grips.delete(handle));
}

/** @param {GlobalEventHandlers} element @param {Record<string, () => void>} actions One for each key's name. */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * The four arrow keys, as steps right and up.
 * @param {(right: number, up: number) => void} nudge
 */
export function arrowKeys(nudge) {
  return {
    ArrowLeft: () => nudge(-1, 0),
    ArrowRight: () => nudge(1, 0),
    ArrowUp: () => nudge(0, 1),
    ArrowDown: () => nudge(0, -1),
  };
}
