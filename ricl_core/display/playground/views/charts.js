// Both models' progress, beside the Bayes rules that they head for.

import { accuracy, bayesDirection, leastLoss, unit } from "../model/maths.js";
import { LAST_STEP, MODELS, admissible, forBoth, isPlanar, radiusOf } from "../model/settings.js";
import { reachOf } from "../state/prompt.js";
import { Axes, featureAxis, logAxis } from "./axes.js";
import { boundary, clouds, disc, swatch } from "./disc.js";
import { box, circle, html, line, svg } from "./dom.js";
import { rarelyOffScreen } from "./on_screen.js";
import { NAMES, percent } from "./words.js";

/** @import { Vector } from "../model/maths.js" */
/** @import { Snapshot } from "../model/run.js" */
/** @import { Pair, Settings } from "../model/settings.js" */
/** @import { Store } from "../state/store.js" */
/** @import { Axis } from "./axes.js" */
/** @typedef {"robust" | "clean" | "loss"} Measure */
/** @typedef {Pair<Record<Measure, number> & {direction: Vector | null}>} Goals */

const BAYES = /** @type {const} */ ({ standard: "standard-bayes", adversarial: "robust-bayes" });
const STEP_AXIS = { from: 0, to: LAST_STEP, ticks: [0, 20, 100, 250, LAST_STEP], warp: Math.sqrt };
const END_SPOT = { standard: 6, adversarial: 3.5 }; // so that both show where they coincide
const LEAST_LOSS = 1e-5; // separable tasks drive the loss towards zero for ever

/** @param {Store} store */
export function progressCharts(store) {
  const charts = [
    curveChart("robust", "Accuracy under attack"),
    curveChart("clean", "Clean accuracy"),
    curveChart("loss", "Loss in training"),
    directionChart(),
  ];
  const element = box("pg-charts", ...charts.map((chart) => chart.element));
  const draw = rarelyOffScreen(element, ({ settings, history }) => {
    const goals = admissible(settings) ? goalsOf(settings) : null;
    charts.forEach((chart) => chart.show(history, goals, settings));
  });
  store.watch(["settings", "history"], draw);
  return element;
}

/**
 * How the minimiser of each model's loss scores.
 * @param {Settings} settings @returns {Goals}
 */
export function goalsOf(settings) {
  const radius = radiusOf(settings);
  return forBoth((model) => {
    const trainedAt = model === "standard" ? 0 : radius;
    const h = bayesDirection(settings, trainedAt);
    return {
      robust: accuracy(settings, h, radius),
      clean: accuracy(settings, h, 0),
      loss: Math.max(leastLoss(settings, trainedAt), Number.MIN_VALUE), // the axis is logarithmic
      direction: unit(h),
    };
  });
}

/** @param {Measure} measure @param {string} title */
function curveChart(measure, title) {
  const axes = new Axes(title, "step");
  const readouts = box("pg-readouts");
  /** @type {(value: number) => string} */
  const text = (value) => (measure === "loss" ? value.toFixed(3) : percent(value));

  /** @type {(rule: keyof typeof NAMES, value: number | undefined) => HTMLElement} */
  const readout = (rule, value) =>
    html(
      "span",
      { title: NAMES[rule], "data-rule": rule },
      swatch(rule),
      Number.isFinite(value) ? text(Number(value)) : "–",
    );

  return {
    element: html(
      "div",
      { class: "pg-pile", "data-measure": measure },
      box("pg-heading", html("strong", {}, title)),
      readouts,
      axes.element,
    ),
    /** @param {Snapshot[]} history @param {Goals | null} goals */
    show(history, goals) {
      const last = history.at(-1);
      const levels = MODELS.flatMap((model) => (goals ? [goals[model][measure]] : []));
      const curves = forBoth((model) =>
        history
          .map((shot) => [shot[model].step, shot[model][measure]])
          .filter(([, value]) => Number.isFinite(value) && (value > 0 || measure !== "loss")),
      );
      const values = [...levels, ...MODELS.flatMap((model) => curves[model].map(([, value]) => value))];
      axes.rule(STEP_AXIS, measure === "loss" ? lossAxis(values) : percentAxis(measure, levels, last));
      axes.marks.replaceChildren(
        ...MODELS.flatMap((model) => {
          const points = curves[model].map(([step, value]) => axes.at(step, value));
          return [
            line(`pg-line pg-${model}`, points),
            ...points.slice(-1).map((end) => circle(`pg-spot pg-${model}`, end, END_SPOT[model])),
          ];
        }),
        ...levels.map((level, i) =>
          line(`pg-line pg-${BAYES[MODELS[i]]}`, [axes.at(0, level), axes.at(LAST_STEP, level)]),
        ),
      );
      readouts.replaceChildren(
        ...MODELS.flatMap((model) => [
          readout(model, last?.[model][measure]),
          readout(BAYES[model], goals?.[model][measure]),
        ]),
      );
    },
  };
}

/** @param {number[]} losses */
function lossAxis(losses) {
  return logAxis(Math.max(LEAST_LOSS, Math.min(0.1, ...losses)), 1);
}

/**
 * Clean accuracies lie close together, so their axis zooms in.
 * @param {Measure} measure @param {number[]} levels @param {Snapshot | undefined} last @returns {Axis}
 */
function percentAxis(measure, levels, last) {
  const lowest = Math.min(...levels, ...MODELS.map((model) => last?.[model].clean ?? 1));
  const from = measure === "clean" ? ([0.8, 0.6].find((floor) => floor < lowest - 0.02) ?? 0) : 0;
  const ticks = [0, 1, 2, 3, 4].map((i) => from + (i * (1 - from)) / 4);
  return { from, to: 1, ticks, text: (tick) => `${Math.round(100 * tick)}%` };
}

/** The entries of each unit θ, or in the plane its boundary. */
function directionChart() {
  const title = "Learned direction";
  const axes = new Axes(title, "feature");
  const scene = svg("g", { class: "pg-scene" });
  const plane = disc(title, scene);
  const note = box("pg-readouts");
  return {
    element: box(
      "pg-pile pg-direction",
      box("pg-heading", html("strong", {}, title)),
      note,
      axes.element,
      plane,
    ),
    /** @param {Snapshot[]} history @param {Goals | null} goals @param {Settings} settings */
    show(history, goals, settings) {
      const last = history.at(-1);
      const rules = [
        ...MODELS.map((model) => ({ rule: model, h: last?.[model].direction ?? null })),
        ...MODELS.map((model) => ({ rule: BAYES[model], h: goals?.[model].direction ?? null })),
      ];
      const planar = isPlanar(settings);
      plane.style.display = planar ? "" : "none";
      axes.element.style.display = planar ? "none" : "";
      note.replaceChildren(
        html("small", {}, `${planar ? "The boundary" : "The unit vector θ"}, from an endless prompt`),
      );
      if (planar) {
        scene.replaceChildren(
          ...clouds(settings, 0, reachOf(settings)),
          ...rules.flatMap(({ rule, h }) => boundary(rule, h)),
        );
        return;
      }
      const lowest = Math.min(...rules.flatMap(({ h }) => h ?? []));
      const from = [-0.1, -0.5].find((floor) => floor <= lowest) ?? -1;
      axes.rule(featureAxis(settings.mean.length), {
        from,
        to: 1,
        ticks: [-1, -0.5, 0, 0.5, 1].filter((tick) => tick >= from),
      });
      axes.marks.replaceChildren(
        ...rules.flatMap(({ rule, h }) => {
          const points = (h ?? []).map((value, i) => axes.at(i + 1, value));
          const spots = rule in BAYES ? points.map((point) => circle(`pg-spot pg-${rule}`, point, 3)) : [];
          return [line(`pg-line pg-${rule}`, points), ...spots];
        }),
      );
    },
  };
}
