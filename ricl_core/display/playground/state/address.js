// The state as the query of the page's address. Weights are not in it: the same settings train them again.

import limits from "../limits.json" with { type: "json" };
import { norm } from "../model/maths.js";
import { LAST_STEP, MODELS, admissible, isPlanar } from "../model/settings.js";
import { MOST_DEMONSTRATIONS, framed } from "./prompt.js";
import { SCENARIOS, scenarioOf } from "./scenarios.js";
import { openingPrompt } from "./store.js";

/** @import { Example } from "../model/maths.js" */
/** @import { Settings } from "../model/settings.js" */
/** @import { State } from "./store.js" */

/** The parts of the state that an address follows. @type {(keyof State)[]} */
export const ADDRESSED = [
  "settings",
  "scenario",
  "history",
  "replayTo",
  "pretrained",
  "prompt",
  "attack",
  "model",
  "layer",
];

const FARTHEST_POINT = 1000;

/** Every finished run is at the last step, however early it stopped. @param {State} state */
function stepOf({ history, replayTo }) {
  const last = history.at(-1);
  return replayTo || (last?.finished ? LAST_STEP : (last?.step ?? 0));
}

/** @param {State} state @returns {Record<string, string>} */
function fieldsOf(state) {
  const { scenario, settings, pretrained, prompt, attack, model, layer } = state;
  /** @type {(examples: Example[]) => number[]} */
  const flatten = (examples) => examples.flatMap(({ x, y }) => [...x, y]);
  const fields = {
    scenario,
    ...settings,
    step: stepOf(state),
    ...Object.fromEntries(Object.entries(pretrained.plane).map(([name, value]) => [`plane-${name}`, value])),
    "plane-step": pretrained.planeStep,
    angle: prompt.angle,
    points: flatten(prompt.demonstrations),
    query: flatten([prompt.query]),
    attack,
    model,
    layer,
  };
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, [value].flat().join("_")]));
}

/** An address that names another scenario starts from its settings. @param {string} scenario @param {State} defaults */
function usualSettings(scenario, defaults) {
  return scenario && scenario !== defaults.scenario ? SCENARIOS[scenario].settings : defaults.settings;
}

/**
 * `query`, holding whatever differs from `defaults`.
 * @param {string} query @param {State} state @param {State} defaults
 */
export function writeAddress(query, state, defaults) {
  const fields = new URLSearchParams(query);
  const usual = fieldsOf({
    ...defaults,
    settings: usualSettings(state.scenario, defaults),
    prompt: openingPrompt(state.plane),
    attack: state.plane.epsilon,
  });
  for (const [name, text] of Object.entries(fieldsOf(state))) {
    if (text === usual[name]) fields.delete(name);
    else fields.set(name, text);
  }
  return fields.toString();
}

/**
 * The state in `query`. A part that makes no sense keeps its default, and is named.
 * @param {string} query @param {State} defaults @param {boolean} trains Whether "Train it" is on show.
 * @returns {State}
 */
export function readAddress(query, defaults, trains) {
  const reader = new Reader(new URLSearchParams(query));
  const scenario = reader.choice("scenario", ["", ...Object.keys(SCENARIOS)]) ?? defaults.scenario;
  const settings = reader.settings("", usualSettings(scenario, defaults), () => true);
  const step = reader.whole("step", [0, LAST_STEP]) ?? 0;
  const replayTo = trains && admissible(settings) ? step : 0;
  const pretrained = {
    plane: reader.settings("plane-", defaults.plane, (read) => isPlanar(read) && admissible(read)),
    planeStep: reader.whole("plane-step", [0, LAST_STEP]) ?? defaults.planeStep,
  };
  const { plane, planeStep } =
    replayTo && isPlanar(settings) ? { plane: settings, planeStep: replayTo } : pretrained;
  const usual = openingPrompt(plane);
  const prompt = {
    angle: reader.number("angle", [-360, 360]) ?? usual.angle,
    demonstrations: reader.examples("points", [0, MOST_DEMONSTRATIONS]) ?? usual.demonstrations,
    query: reader.examples("query", [1, 1])?.[0] ?? usual.query,
  };
  const state = {
    ...defaults,
    settings,
    scenario: scenarioOf(settings) ?? scenario,
    replayTo,
    pretrained,
    plane,
    planeStep,
    prompt: framed(prompt, plane),
    attack: reader.number("attack", limits.epsilon) ?? plane.epsilon,
    layer: reader.whole("layer", [0, plane.depth]) ?? defaults.layer,
    model: reader.choice("model", MODELS) ?? defaults.model,
  };
  const refused = reader.refused.join(", ");
  const notice = `Part of this link could not be read (${refused}), so that part has its usual value.`;
  return refused ? { ...state, notice } : state;
}

/** @type {(value: number, range: number[]) => boolean} */
const within = (value, [least, most]) => least <= value && value <= most;

/** @param {number[]} values @returns {Example[]} */
function examplesFrom(values) {
  const examples = [];
  for (let i = 0; i < values.length; i += 3)
    examples.push({ x: [values[i], values[i + 1]], y: values[i + 2] });
  return examples;
}

/** Each method gives undefined for a field that is absent or refused. */
class Reader {
  /** @param {URLSearchParams} fields */
  constructor(fields) {
    this.fields = fields;
    /** @type {string[]} */
    this.refused = [];
  }

  /** @param {string} name @param {(values: number[]) => boolean} valid */
  list(name, valid) {
    const text = this.fields.get(name);
    if (text === null) return undefined;
    const values = text ? text.split("_").map((word) => (word.trim() ? Number(word) : NaN)) : [];
    if (values.every(Number.isFinite) && valid(values)) return values;
    this.refused.push(name);
  }

  /** @param {string} name @param {number[]} range */
  number(name, range) {
    return this.list(name, (values) => values.length === 1 && within(values[0], range))?.[0];
  }

  /** @param {string} name @param {number[]} range */
  whole(name, range) {
    return this.list(
      name,
      ([value, ...rest]) => !rest.length && Number.isInteger(value) && within(value, range),
    )?.[0];
  }

  /** @param {string} name @param {number[]} range */
  features(name, range) {
    return this.list(
      name,
      (values) => within(values.length, limits.features) && values.every((value) => within(value, range)),
    );
  }

  /** @template {string} T @param {string} name @param {T[]} options */
  choice(name, options) {
    const chosen = options.find((option) => option === this.fields.get(name));
    if (this.fields.has(name) && chosen === undefined) this.refused.push(name);
    return chosen;
  }

  /**
   * Three numbers to an example.
   * @param {string} name @param {number[]} count
   */
  examples(name, count) {
    /** @type {(example: Example) => boolean} */
    const sound = ({ x, y }) => Math.abs(y) === 1 && norm(x) <= FARTHEST_POINT;
    const read = this.list(name, (values) => {
      const length = values.length / 3;
      return Number.isInteger(length) && within(length, count) && examplesFrom(values).every(sound);
    });
    return read && examplesFrom(read);
  }

  /**
   * @param {string} prefix
   * @param {Settings} usual
   * @param {(settings: Settings) => boolean} valid
   * @returns {Settings}
   */
  settings(prefix, usual, valid) {
    const read = {
      mean: this.features(`${prefix}mean`, limits.mean) ?? usual.mean,
      variances: this.features(`${prefix}variances`, limits.variances) ?? usual.variances,
      dimension: this.whole(`${prefix}dimension`, limits.dimension) ?? usual.dimension,
      epsilon: this.number(`${prefix}epsilon`, limits.epsilon) ?? usual.epsilon,
      depth: this.whole(`${prefix}depth`, limits.depth) ?? usual.depth,
      demonstrations: this.whole(`${prefix}demonstrations`, limits.demonstrations) ?? usual.demonstrations,
      seed: this.whole(`${prefix}seed`, limits.seed) ?? usual.seed,
    };
    const features = read.mean.length;
    const consistent =
      features === read.variances.length && features <= read.dimension && norm(read.mean) >= limits.length[0];
    if (consistent && valid(read)) return read;
    this.refused.push(`${prefix}mixture`);
    return usual;
  }
}
