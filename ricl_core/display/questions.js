// Marks the answers to questions.py's numeric questions. Each question carries a copy of this script.

import { part } from "./elements.js";

const NUMBER = String.raw`[+-]?[\d.,]*\d(?: \d{3})*(?:[.,]\d+|\.)?(?:e[+-]?\d+)?`;
const QUOTIENT = new RegExp(`^(${NUMBER})(?:/(${NUMBER}))?$`);
const MIXED_NUMBER = /^([+-]?)(\d+) ([1-9]\d*)\/(\d+)$/;
const ANSWER = /^[≈~]?(.*?)(%|°|\p{L}{2,})?$/u;

/**
 * What a number may mean, the likeliest first. A comma separates thousands, or is a decimal point.
 * @param {string} number
 */
function readings(number) {
  const digits = number.replaceAll(" ", "");
  const grouped = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(digits) ? [digits.replaceAll(",", "")] : [];
  return [...grouped, digits.replace(",", ".")].map(Number);
}

/**
 * What a number or a fraction may mean. "2 2/3" is a mixed number, and in "1 500/3" the space separates thousands.
 * @param {string} text
 */
function values(text) {
  const [, sign, whole, top, bottom] = text.match(MIXED_NUMBER) ?? [];
  const fraction = Number(top) / Number(bottom);
  const mixed = fraction < 1 ? [(sign === "-" ? -1 : 1) * (Number(whole) + fraction)] : [];
  const [, above = "none", below = "1"] = text.match(QUOTIENT) ?? [];
  return [...mixed, ...readings(above).map((value) => value / readings(below)[0])];
}

/**
 * One spelling for each sign, and no space but between digits.
 * @param {string} typed
 */
const tidy = (typed) =>
  typed
    .toLowerCase()
    .replace(/[¼-¾⅐-⅞]/g, (fraction) => ` ${fraction.normalize("NFKC")}`)
    .replaceAll("⁄", "/")
    .replace(/[−–]/g, "-")
    .replace(/\s+/g, " ")
    .replace(/(?<!\d) | (?!\d)/g, "")
    .replace(/percent$/, "%");

/**
 * @param {string} typed
 * @param {DOMStringMap} question
 */
function verdict(typed, { answer, within, unit = "" }) {
  const [, amount = "", typedUnit] = tidy(typed).match(ANSWER) ?? [];
  const scale = typedUnit === "%" && !/%|point|percent/.test(unit) ? 0.01 : 1;
  const guesses = values(amount).map((value) => scale * value);
  const misses = guesses.filter(Number.isFinite).map((guess) => guess - Number(answer));
  if (!misses.length) return "Type a number, such as 0.25, 4/9 or 1,500.";
  const rounding = 1e-12 * Math.abs(Number(answer));
  if (misses.some((miss) => Math.abs(miss) <= Number(within) + rounding)) return "✓ Right.";
  return misses[0] < 0 ? "✗ Too low." : "✗ Too high.";
}

/** @param {Event} event */
function mark(event) {
  const target = /** @type {Element} */ (event.target);
  const question = /** @type {HTMLElement | null} */ (target.closest(".number-question"));
  if (!question) return;
  const { value } = /** @type {HTMLInputElement} */ (part(question, "input"));
  const asked = event instanceof KeyboardEvent ? event.key === "Enter" : target.matches("button");
  if (asked) part(question, "output").textContent = verdict(value, question.dataset);
  else if (event.type === "input") part(question, "output").textContent = "";
}

// On the document, because JupyterLab may run this script before the question is in the page.
for (const type of ["click", "keydown", "input"]) document.addEventListener(type, mark, { capture: true });
