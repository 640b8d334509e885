// Eq. 4, and the link between its terms and the parts of the picture.

import { assign, box, html, write } from "./dom.js";

const MEANINGS = {
  before:
    "Z holds the tokens, one to a column: two features, then a label. The query comes last, and its " +
    "label slot starts at 0.",
  q: "Q decides how two tokens are compared: one weight for their features, and one for their labels.",
  attention:
    "ZᵀQZ is the attention, with no softmax. A column shows how much that token takes from each demonstration.",
  mask: "M blanks the query's row. The query looks at the demonstrations, and nothing looks at the query.",
  p: "P decides what a token hands over: one weight for its features, and one for its label.",
  update:
    "Each token's update is the average of the demonstrations, scaled by P and weighted by its column of attention.",
  after: "Z′ goes on to the next layer. After the last one, the query's label slot is the model's score.",
};
const INVITATION = "Point at a term, or at a part of the picture. Purple is positive and gold is negative.";

/** @typedef {keyof typeof MEANINGS} Part */

/**
 * Each symbol, and the parts that it belongs to, the nearest first.
 * @type {[string, ...Part[]][]}
 */
const SYMBOLS = [
  ["Z′", "after"],
  ["="],
  ["Z", "before"],
  ["+"],
  ["P", "p", "update"],
  ["Z", "update"],
  ["M", "mask", "update"],
  ["Zᵀ", "attention", "update"],
  ["Q", "q", "attention", "update"],
  ["Z", "attention", "update"],
  ["/ N", "update"],
];

/** Few fonts have a ᵀ that suits an equation. @param {string} symbols */
export function variable(symbols) {
  return html("var", {}, ...symbols.split(/(ᵀ)/).map((part) => (part === "ᵀ" ? html("sup", {}, "T") : part)));
}

export class Equation {
  constructor() {
    /** @type {[HTMLElement, Part[]][]} */
    this.linked = [];
    /** @type {Part | null} */
    this.focused = null;
    this.meaning = html("p", { class: "pg-meaning", role: "status" }, INVITATION);
    const symbols = SYMBOLS.map(([symbol, ...parts]) =>
      parts.length ? this.link(variable(symbol), parts) : html("span", {}, symbol),
    );
    this.element = box(
      "pg-equation",
      box("pg-formula", ...symbols, html("small", {}, "Eq. 4")),
      this.meaning,
    );
  }

  /**
   * Makes `element` the picture of `part`.
   * @param {Part} part @param {string} label @param {HTMLElement} element
   */
  picture(part, label, element) {
    assign(element, { tabindex: 0, role: "img", "aria-label": label, "data-part": part });
    element.addEventListener("focus", () => this.hold(part));
    element.addEventListener("blur", () => this.hold(null));
    return this.link(element, [part]);
  }

  /** @param {HTMLElement} element @param {Part[]} parts */
  link(element, parts) {
    this.linked.push([element, parts]);
    // A tap counts at its click, which comes after the part that had the focus has lost it.
    for (const type of ["pointermove", "click"]) element.addEventListener(type, () => this.light(parts[0]));
    // A finger leaves as soon as it lifts, so its choice stays lit.
    element.addEventListener(
      "pointerleave",
      ({ pointerType }) => pointerType === "mouse" && this.light(this.focused),
    );
    return element;
  }

  /**
   * The focused part is lit whenever the mouse is on no other.
   * @param {Part | null} part
   */
  hold(part) {
    this.focused = part;
    this.light(part);
  }

  /** @param {Part | null} part */
  light(part) {
    for (const [element, parts] of this.linked)
      element.classList.toggle("pg-lit", !!part && parts.includes(part));
    write(this.meaning, part ? MEANINGS[part] : INVITATION);
  }
}
