// "Train it": the settings, the buttons that run training, and its charts.

import limits from "../limits.json" with { type: "json" };
import { LAST_STEP, MODELS, admissible, isPlanar, radiusOf, sizesOf } from "../model/settings.js";
import { fileNameOf, recordOf } from "../state/record.js";
import { SCENARIOS, scenarioOf } from "../state/scenarios.js";
import { hasOwnPrompt } from "../state/store.js";
import { progressCharts } from "./charts.js";
import { button, epsilonStops, slider } from "./controls.js";
import { legend } from "./disc.js";
import { assign, box, html, write } from "./dom.js";
import { explainOutcome } from "./outcome.js";
import { spectrumEditor } from "./spectrum.js";
import { counted, plain, tooStrong } from "./words.js";

/** @import { Settings } from "../model/settings.js" */
/** @import { State, Store } from "../state/store.js" */
/** @import { Trainer } from "../state/trainer.js" */

const DEPTHS = Array.from({ length: limits.depth[1] }, (_, i) => i + 1);
const PROMPT_LENGTHS = [1, 2, 3, 5, 10, 20, 50, 100, 300, 1000, 10_000, 100_000];
const OWN_SETTINGS = "These settings are your own. Each button above starts a ready-made experiment.";

/** @param {Store} store @param {Trainer} trainer */
export function trainView(store, trainer) {
  const status = html("p", { class: "pg-status", role: "status" });
  const method = html("p", { class: "pg-help" });
  store.watch(["settings", "history", "running", "restarted", "replayTo", "prompt"], (state) =>
    write(status, report(state, trainer.needs.plane)),
  );
  store.watch(["settings"], ({ settings }) => write(method, methodOf(settings)));
  return box(
    "pg-stack",
    scenarioPicker(store, trainer),
    box(
      "pg-bench",
      box("pg-columns pg-even pg-panel", settingSliders(store, trainer), spectrumEditor(store, trainer)),
      box("pg-stack pg-picture", transport(store, trainer), status, legend(), progressCharts(store)),
    ),
    method,
  );
}

/** @param {Store} store @param {Trainer} trainer */
function scenarioPicker(store, trainer) {
  const lesson = html("p", { class: "pg-lesson" });
  const keys = Object.keys(SCENARIOS);
  const chips = keys.map((key) =>
    button(SCENARIOS[key].name, () => {
      trainer.reset();
      trainer.change({ ...SCENARIOS[key].settings, seed: store.state.settings.seed });
      trainer.play();
    }),
  );
  store.watch(["settings", "scenario"], ({ settings, scenario }) => {
    const exact = scenarioOf(settings);
    chips.forEach((chip, i) =>
      assign(chip, { "aria-pressed": keys[i] === scenario && (exact ? true : "mixed") }),
    );
    const origin =
      scenario && !exact ? `You have changed “${SCENARIOS[scenario].name}”, whose lesson was this. ` : "";
    write(lesson, scenario ? origin + SCENARIOS[scenario].lesson : OWN_SETTINGS);
  });
  return box("pg-pile", box("pg-toolbar pg-chips", ...chips), lesson);
}

/** @param {Store} store @param {Trainer} trainer */
function settingSliders(store, trainer) {
  const epsilon = slider("Attack ε", (value) => trainer.change({ epsilon: value }));
  const depth = slider("Depth L", (value) => trainer.change({ depth: value }));
  const length = slider("Demonstrations N", (value) => trainer.change({ demonstrations: value }));
  store.watch(["settings"], ({ settings }) => {
    epsilon.show(settings.epsilon, epsilonStops(settings));
    depth.show(settings.depth, DEPTHS);
    length.show(settings.demonstrations, PROMPT_LENGTHS);
  });
  return box("pg-stack pg-spread", epsilon.element, depth.element, length.element);
}

/** @param {Store} store @param {Trainer} trainer */
function transport(store, trainer) {
  const toggle = button("Train", () => (store.state.running ? trainer.pause() : trainer.play()), {
    class: "pg-primary pg-go",
  });
  const step = button("Step", () => trainer.step());
  const reset = button("Reset", () => trainer.reset());
  const reseed = button("New seed", () =>
    trainer.change({ seed: (store.state.settings.seed + 1) % limits.seed[1] }),
  );
  const save = button("Download model", () => download(store.state));
  const counter = html("span", { class: "pg-counter" });
  store.watch(["settings", "history", "running", "replayTo"], ({ settings, history, running, replayTo }) => {
    const last = history.at(-1);
    write(toggle, running ? "Pause" : "Train");
    write(counter, `step ${last?.step ?? 0}`);
    toggle.classList.toggle("pg-running", running);
    toggle.disabled = !admissible(settings);
    step.disabled = toggle.disabled || !!last?.finished;
    save.disabled = !last?.step || replayTo > 0;
  });
  return box("pg-toolbar", toggle, step, reset, reseed, counter, save);
}

/** @param {State} state */
function download({ settings, history }) {
  const model = history[history.length - 1].adversarial;
  const file = new Blob([`${JSON.stringify(recordOf(settings, model))}\n`], { type: "application/json" });
  const href = URL.createObjectURL(file);
  html("a", { href, download: fileNameOf(settings, model) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // the browser may still be reading it
}

/** @param {State} state @param {boolean} sharing Whether the other two views are on show. */
function report(state, sharing) {
  const { settings, history, running, restarted, replayTo } = state;
  const last = history.at(-1);
  if (!admissible(settings)) return tooStrong(settings);
  if (replayTo) return "Training this run again, up to the step at which it was left…";
  const sentences = [];
  if (restarted && !last?.finished)
    sentences.push("The settings changed, so the run went back to its start.");
  if (last?.finished) {
    sentences.push(
      last.step < LAST_STEP
        ? "Finished: held-out prompts show no more gain."
        : `Finished: a run ends at step ${LAST_STEP}.`,
      ...explainOutcome(settings, last),
    );
  } else if (running) {
    sentences.push("Both models are learning from the same tasks.");
  } else {
    sentences.push(
      last?.step ? "Paused." : "Both models start from the same small random weights. Press Train.",
    );
  }
  const jumps = MODELS.filter((model) => last?.[model].jump).map(
    (model) => `the ${model} model at step ${last?.[model].jump}`,
  );
  if (jumps.length) sentences.push(`After a stall, a second start took over in ${jumps.join(", and ")}.`);
  if (MODELS.some((model) => last?.[model].overflows)) {
    sentences.push(
      "A model overflows on some test prompts, which count as wrong. Fewer layers or more demonstrations cure that.",
    );
  }
  if (sharing && last?.step && isPlanar(settings))
    sentences.push(
      `The two views above now use these weights${hasOwnPrompt(state) ? ", on the prompt that you made" : ""}.`,
    );
  return sentences.join(" ");
}

/** @param {Settings} settings */
function methodOf(settings) {
  const { tasks, tests } = sizesOf(settings);
  const idle = settings.dimension - settings.mean.length;
  const training = `Seed ${settings.seed} draws ${tasks} tasks.
    A few steps of Adam, and then BFGS, lower the loss on those, averaged over every query that they could ask.
    Each model stops where its loss on held-out prompts is least.
    Accuracies are means over ${tests} other tasks.`;
  const leftOut = `The mixture has d = ${settings.dimension}, but the page leaves out ${counted(idle, "feature")}
    with no mean and next to no variance. The attack's radius stays ε√d = ${plain(radiusOf(settings))}.`;
  return idle ? `${training} ${leftOut}` : training;
}
