// The one state that all three views draw.

import { PLANE, isPlanar } from "../model/settings.js";
import { drawPrompt, framed } from "./prompt.js";
import { scenarioOf } from "./scenarios.js";

/** @import { Weights } from "../model/maths.js" */
/** @import { Snapshot } from "../model/run.js" */
/** @import { Model, Pair, Settings } from "../model/settings.js" */
/** @import { Prompt } from "./prompt.js" */

/**
 * @typedef {object} State
 * @property {Settings} settings The run in "Train it".
 * @property {string} scenario The one that the reader started from, or "".
 * @property {Snapshot[]} history That run so far.
 * @property {number} replayTo The step of a run that is being trained again, or 0.
 * @property {boolean} running
 * @property {boolean} restarted Whether a change of settings threw the last run away.
 * @property {{plane: Settings, planeStep: number}} pretrained The next two, until the reader trains in the plane.
 * @property {Settings} plane The run in two dimensions whose models the other two views use.
 * @property {number} planeStep How far that run went.
 * @property {Pair<Weights> | null} weights Its weights, once the worker has found them.
 * @property {Prompt} prompt
 * @property {boolean} dragging Whether a part of it is still on its way.
 * @property {number} attack The ε that the query faces.
 * @property {Model} model The model in "Look inside".
 * @property {number} layer Its layer on show, or 0 for the prompt.
 * @property {string} view The one that the reader last used, or "".
 * @property {string} notice A problem that concerns every view.
 */

const OPENING_ANGLE = 20;
const PRETRAINING_STEPS = 100;

/** @param {Settings} plane */
export const openingPrompt = (plane, angle = OPENING_ANGLE) => drawPrompt(plane, angle, plane.seed);

/** Whether the points on show are other than those that the page opens with. @param {State} state */
export function hasOwnPrompt({ prompt, plane }) {
  const { demonstrations, query } = openingPrompt(plane);
  return JSON.stringify([prompt.demonstrations, prompt.query]) !== JSON.stringify([demonstrations, query]);
}

/**
 * The changes that put the first two views on another run. What the reader has set stays.
 * @param {State} state @param {Settings} plane
 */
export function moveToPlane(state, plane) {
  if (plane === state.plane) return {};
  return {
    plane,
    prompt: hasOwnPrompt(state) ? framed(state.prompt, plane) : openingPrompt(plane, state.prompt.angle),
    attack: state.attack === state.plane.epsilon ? plane.epsilon : state.attack,
    layer: Math.min(state.layer, plane.depth),
  };
}

/** @param {Settings} settings @returns {State} */
export function initialState(settings) {
  const plane = isPlanar(settings) ? settings : PLANE;
  const pretrained = { plane, planeStep: PRETRAINING_STEPS };
  return {
    settings,
    scenario: scenarioOf(settings) ?? "",
    history: [],
    replayTo: 0,
    running: false,
    restarted: false,
    pretrained,
    ...pretrained,
    weights: null,
    prompt: openingPrompt(plane),
    dragging: false,
    attack: plane.epsilon,
    model: "adversarial",
    layer: 1,
    view: "",
    notice: "",
  };
}

export class Store {
  /** @param {State} state */
  constructor(state) {
    this.state = state;
    /** @type {{keys: (keyof State)[], draw: (state: State) => void, drawn?: State}[]} */
    this.watchers = [];
    this.frame = 0;
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    this.frame ||= requestAnimationFrame(() => this.redraw());
  }

  /**
   * Calls `draw` now, and again in each frame in which one of `keys` has changed.
   * @param {(keyof State)[]} keys @param {(state: State) => void} draw
   */
  watch(keys, draw) {
    this.watchers.push({ keys, draw, drawn: this.state });
    draw(this.state);
  }

  redraw() {
    const { state } = this;
    this.frame = 0;
    for (const watcher of this.watchers) {
      if (watcher.keys.some((key) => state[key] !== watcher.drawn?.[key])) watcher.draw(state);
      watcher.drawn = state;
    }
  }
}
