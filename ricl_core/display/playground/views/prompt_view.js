// "Prompt it": two frozen models read the reader's demonstrations, and face an attack on the query.

import { accuracy, attack, bayesDirection, contextOf, direction, dot, rotate, unit } from "../model/maths.js";
import { MODELS, admissible, forBoth, radiusOf } from "../model/settings.js";
import { MOST_DEMONSTRATIONS, rotated } from "../state/prompt.js";
import { epsilonStops, slider } from "./controls.js";
import { RIM, boundary, clouds, disc, legend, toPixels } from "./disc.js";
import { box, circle, html, line, svg, write } from "./dom.js";
import { modelCard } from "./model_card.js";
import { PromptEditor } from "./prompt_editor.js";
import { NO_DEMONSTRATIONS, PRETRAINING, counted, labelOf, overflowed, plain, tooStrong } from "./words.js";

/** @import { Model, Pair } from "../model/settings.js" */
/** @import { State, Store } from "../state/store.js" */
/** @import { Outcome } from "./model_card.js" */
/** @typedef {ReturnType<typeof consult>} Reply */

const HELP =
  "Each square is the worst attack on the model of its colour. " +
  "Drag any point, or the knob that turns the task. Click a point to select it, or an empty spot to add one. " +
  "On a keyboard, the arrows move a point, Enter relabels it, Delete removes it and Page Down picks the next.";
const ONE_CLASS =
  "The prompt shows one class only, and the models still answer. The classes mirror each other, so x with " +
  "label +1 tells them as much as −x with label −1.";
const CANCELLED = "These demonstrations cancel one another, so every score is zero and there is no boundary.";
const MISLEADING = "Its labels may contradict the task, or pretraining may not have covered such a prompt.";
const FULL = `The picture is full at ${MOST_DEMONSTRATIONS} demonstrations. Remove one to add another.`;
const TICK = "M-3.4 0L-1 2.6L3.4 -2.6";
const CROSS = "M-2.7 -2.7L2.7 2.7M-2.7 2.7L2.7 -2.7";

/** @type {(models: Model[]) => string} */
const named = (models) => (models.length > 1 ? "models" : `${models[0]} model`);

/** @param {Store} store */
export function promptView(store) {
  const editor = new PromptEditor(store);
  const [scene, attacks] = [svg("g", { class: "pg-scene" }), svg("g", { class: "pg-scene" })];
  const picture = disc("The task and its prompt", scene, editor.points, attacks, editor.query, editor.knob);
  const strength = slider("Attack on the query, ε", (value) => store.set({ attack: value }));
  const cards = box("pg-cards");
  const verdict = html("p", { class: "pg-status", role: "status" });
  editor.attach(picture);

  store.watch(["prompt", "plane", "weights", "attack"], (state) => {
    const { plane, prompt, weights } = state;
    const radius = radiusOf(plane, state.attack);
    const replies = forBoth((model) => consult(state, model));
    const standardBayes = bayesDirection(plane, 0);
    const robustBayes = admissible(plane, state.attack) ? bayesDirection(plane, radius) : undefined;
    const best = {
      clean: accuracy(plane, standardBayes, 0),
      attacked: robustBayes && accuracy(plane, robustBayes, radius),
    };

    scene.replaceChildren(
      ...clouds(plane, prompt.angle, prompt.reach),
      ...MODELS.flatMap((model) => boundary(model, replies[model].theta)),
      ...boundary("standard-bayes", rotate(standardBayes, prompt.angle)),
      ...boundary("robust-bayes", robustBayes ? rotate(robustBayes, prompt.angle) : null),
    );
    attacks.replaceChildren(...attackMarks(state, replies));
    cards.replaceChildren(
      ...MODELS.map((model) =>
        modelCard(model, weights?.[model], prompt.query.y, replies[model].outcomes, best),
      ),
    );
    strength.show(state.attack, epsilonStops(plane));
    write(verdict, caveat(state, replies) ?? verdictOn(prompt.query.y, replies));
  });

  const panel = box("pg-stack", cards, strength.element, verdict, tally(store));
  return box(
    "pg-stack",
    editor.toolbar,
    box("pg-columns", box("pg-pile pg-picture", picture, legend()), panel),
    html("p", { class: "pg-help" }, HELP),
  );
}

/** What one model makes of the prompt. @param {State} state @param {Model} model */
function consult({ weights, plane, prompt, attack: epsilon }, model) {
  const { demonstrations, query } = rotated(prompt);
  const theta =
    weights && demonstrations.length ? direction(weights[model], contextOf(demonstrations)) : null;
  const h = theta && unit(theta);
  if (!h) return { theta };
  /** @type {(radius: number) => Outcome} */
  const outcome = (radius) => ({
    margin: query.y * dot(h, attack(query, h, radius)),
    accuracy: accuracy(plane, rotate(h, -prompt.angle), radius),
  });
  const radius = radiusOf(plane, epsilon);
  return {
    theta,
    moved: attack(query, h, radius),
    outcomes: { clean: outcome(0), attacked: outcome(radius) },
  };
}

/**
 * The ball that the adversary can reach, and its worst move against each model.
 * @param {State} state @param {Pair<Reply>} replies
 */
function attackMarks({ plane, prompt, attack: epsilon }, replies) {
  const { reach } = prompt;
  const centre = toPixels(rotate(prompt.query.x, prompt.angle), reach);
  const moves = MODELS.flatMap((model) => {
    const { moved, outcomes } = replies[model];
    if (!moved || !epsilon) return [];
    const tip = toPixels(moved, reach);
    const glyph = outcomes.attacked.margin > 0 ? TICK : CROSS;
    const half = model === "standard" ? 10 : 7.5; // so that both show where they coincide
    const badge = svg(
      "g",
      { class: `pg-${model}`, transform: `translate(${tip})`, "data-attack": model },
      svg("rect", { class: "pg-spot", x: -half, y: -half, width: 2 * half, height: 2 * half, rx: 4 }),
      svg("path", { class: "pg-glyph", d: glyph }),
    );
    return [line(`pg-move pg-${model}`, [centre, tip]), badge];
  });
  return [circle("pg-ball", centre, (RIM * radiusOf(plane, epsilon)) / reach), ...moves];
}

/**
 * Why the picture is not the usual one, if it is not.
 * @param {State} state @param {Pair<Reply>} replies
 */
function caveat({ weights, plane, prompt, attack: epsilon }, replies) {
  const labels = new Set(prompt.demonstrations.map(({ y }) => y));
  const silent = MODELS.filter((model) => !replies[model].outcomes);
  const broken = silent.filter((model) => replies[model].theta?.some((value) => value !== 0));
  const confused = MODELS.filter((model) => (replies[model].outcomes?.clean.accuracy ?? 1) < 0.5);
  if (!weights) return PRETRAINING;
  if (!labels.size) return NO_DEMONSTRATIONS;
  if (!admissible(plane, epsilon)) return tooStrong(plane);
  if (broken.length) return overflowed(named(broken));
  if (silent.length) return CANCELLED;
  if (labels.size === 1) return ONE_CLASS;
  if (confused.length) return `This prompt misleads the ${named(confused)}. ${MISLEADING}`;
  if (prompt.demonstrations.length >= MOST_DEMONSTRATIONS) return FULL;
}

/** @param {number} y @param {Pair<Reply>} replies */
function verdictOn(y, replies) {
  /** @type {(when: "clean" | "attacked") => Model[]} */
  const wrong = (when) => MODELS.filter((model) => (replies[model].outcomes?.[when].margin ?? 0) <= 0);
  const [mistaken, fooled] = [wrong("clean"), wrong("attacked")];
  if (mistaken.length) {
    return (
      `The query keeps its class, ${labelOf(y)}, wherever you move it. Here it looks like ${labelOf(-y)} to the ` +
      `${named(mistaken)}, even with no attack. “Relabel” changes its class.`
    );
  }
  const truth = `The query's true class is ${labelOf(y)}.`;
  if (!fooled.length) return `${truth} No point of its ball fools either model.`;
  if (fooled.length > 1) return `${truth} Its ball holds a point that fools each model.`;
  return `${truth} Its ball holds a point that fools the ${fooled[0]} model, but none that fools the other.`;
}

/**
 * Counts the prompts read, a drag as one, and compares every weight with its value at the first of them.
 * @param {Store} store
 */
function tally(store) {
  const element = html("p", { class: "pg-help pg-tally" });
  let { prompt: lastPrompt } = store.state;
  let prompts = 0;
  /** @type {number[]} */
  let before = [];
  let run = "";
  store.watch(
    ["prompt", "weights", "running", "dragging"],
    ({ prompt, weights, plane, planeStep, settings, running, dragging }) => {
      if (!weights) return;
      const now = MODELS.flatMap((model) => weights[model].flat());
      const thisRun = JSON.stringify([plane, planeStep]);
      if (thisRun !== run) {
        run = thisRun;
        before = now;
        prompts = 1;
        lastPrompt = prompt;
      } else if (prompt !== lastPrompt && !dragging) {
        prompts++;
        lastPrompt = prompt;
      }
      const changed = now.filter((value, i) => value !== before[i]).length;
      const learning = running && settings === plane;
      const count = `Prompts read: ${prompts}. Weights changed: ${changed}.`;
      element.replaceChildren(
        html("b", {}, learning ? "Training is changing the weights now." : count),
        ` Both models were pretrained in this page for up to ${counted(planeStep, "step")}, the adversarial one at ` +
          `ε = ${plain(plane.epsilon)}. Green marks show the best possible accuracy.`,
      );
    },
  );
  return element;
}
