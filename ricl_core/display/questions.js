// Marks the answers to questions.py's numeric questions. Each question carries a copy of this script.

import { part } from "./elements.js";

const NUMBER = String.raw`[+-]?[\d.,]*\d\.?(?:e[+-]?\d+)?`;
const ANSWER = new RegExp(String.raw`^[≈~]?(${NUMBER})(?:/(${NUMBER}))?(%|°|\p{L}{2,})?$`, "u");

/**
 * What the reader may have meant, the likeliest first. A comma separates thousands, or is a decimal point.
 * @param {string} digits
 */
function readings(digits) {
  const grouped = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(digits) ? [digits.replaceAll(",", "")] : [];
  return [...grouped, digits.replace(",", ".")].map(Number);
}

/**
 * @param {string} typed
 * @param {DOMStringMap} question
 */
function verdict(typed, { answer, within, unit = "" }) {
  const plain = typed.toLowerCase().replace(/\s/g, "").replace(/[−–]/g, "-").replace(/percent$/, "%");
  const [, above = "none", below = "1", typedUnit] = plain.match(ANSWER) ?? [];
  const scale = typedUnit === "%" && !/%|point|percent/.test(unit) ? 0.01 : 1;
  const guesses = readings(above).map((guess) => (scale * guess) / readings(below)[0]);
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
