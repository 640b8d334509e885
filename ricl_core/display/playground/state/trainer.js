// Train, Pause, Step and Reset. A run is fixed by its settings, so the page just asks the worker for its steps.

import { LAST_STEP, admissible, forBoth, isPlanar } from "../model/settings.js";
import { scenarioOf } from "./scenarios.js";
import { moveToPlane } from "./store.js";

/** @import { Weights } from "../model/maths.js" */
/** @import { Snapshot } from "../model/run.js" */
/** @import { Pair, Settings } from "../model/settings.js" */
/** @import { Store } from "./store.js" */

const LEAST_PAUSE_MS = 30; // between snapshots, so that even a quick run can be watched

/** Early steps change most, so snapshots thin out. @type {(step: number) => number} */
const nextShown = (step) => Math.min(step + 1 + Math.floor(step / 20), LAST_STEP);

export class Trainer {
  /**
   * @param {Store} store
   * @param {string} workerSource
   * @param {{plane: boolean, run: boolean}} needs What the views on show need.
   */
  constructor(store, workerSource, needs) {
    this.store = store;
    this.needs = needs;
    this.stepsAsked = 0;
    this.busy = false;
    /** @type {WeakMap<object, Pair<Weights>>} */
    this.pretrainedWeights = new WeakMap();
    this.script = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));
    this.worker = new Worker(this.script);
    this.worker.onerror = ({ message }) => {
      const reason = message ?? "this browser did not start its worker";
      store.set({
        running: false,
        notice: `Training has stopped (${reason}). Reload the page to try again.`,
      });
    };
    this.work();
  }

  play() {
    if (this.store.state.history.at(-1)?.finished) this.reset();
    this.store.set({ running: admissible(this.store.state.settings) });
    this.work();
  }

  pause() {
    this.store.set({ running: false, restarted: false, replayTo: 0 });
  }

  step() {
    this.pause();
    this.stepsAsked++;
    this.work();
  }

  reset() {
    this.pause();
    this.stepsAsked = 0;
    this.store.set({ history: this.store.state.history.slice(0, 1) });
    this.takeBack();
    this.work();
  }

  /**
   * New settings make a new run, which trains at once if the old one was training or had finished.
   * @param {Partial<Settings>} changes
   */
  change(changes) {
    const { history, restarted, running, replayTo, scenario } = this.store.state;
    const settings = { ...this.store.state.settings, ...changes };
    this.stepsAsked = 0;
    this.store.set({
      settings,
      scenario: scenarioOf(settings) ?? scenario,
      history: [],
      replayTo: 0,
      running: (running || replayTo > 0 || !!history.at(-1)?.finished) && admissible(settings),
      restarted: restarted || history.length > 1,
    });
    this.takeBack();
    this.work();
  }

  close() {
    this.worker.terminate();
    URL.revokeObjectURL(this.script);
  }

  /** One question is with the worker at a time, so a dragged slider builds no queue. */
  async work() {
    if (this.busy) return;
    this.busy = true;
    for (;;) {
      const step = this.wantedStep();
      if (this.needs.plane && !this.store.state.weights) await this.pretrainPlane();
      else if (step !== null) await this.advance(step);
      else break;
    }
    this.busy = false;
  }

  wantedStep() {
    const { settings, history, running, replayTo } = this.store.state;
    const last = history.at(-1);
    if (!this.needs.run || !admissible(settings) || last?.finished) return null;
    if (!last) return 0;
    if (replayTo) return Math.min(nextShown(last.step), replayTo);
    if (running) return nextShown(last.step);
    return this.stepsAsked ? last.step + 1 : null;
  }

  async pretrainPlane() {
    const { plane, planeStep, pretrained } = this.store.state;
    const weights = weightsOf(await this.ask(plane, planeStep));
    if (plane === pretrained.plane && planeStep === pretrained.planeStep)
      this.pretrainedWeights.set(pretrained, weights);
    const now = this.store.state;
    if (now.plane === plane && now.planeStep === planeStep) this.store.set({ weights });
  }

  /** @param {number} step */
  async advance(step) {
    const { settings, running: watched } = this.store.state;
    const pause = watched && new Promise((resume) => setTimeout(resume, LEAST_PAUSE_MS));
    const [snapshot] = await Promise.all([this.ask(settings, step), pause]);
    const { history, running, replayTo, settings: current } = this.store.state;
    if (current !== settings || this.wantedStep() !== step) return; // the reader has moved on

    if (step > 0) this.stepsAsked = Math.max(0, this.stepsAsked - 1);
    const replaying = step < replayTo && !snapshot.finished;
    this.store.set({
      history: [...history, snapshot],
      running: running && !snapshot.finished,
      replayTo: replaying ? replayTo : 0,
    });
    if (step > 0 && isPlanar(settings) && !replaying) this.handOver(settings, snapshot);
  }

  /** Gives the other views these weights. @param {Settings} settings @param {Snapshot} snapshot */
  handOver(settings, snapshot) {
    const weights = weightsOf(snapshot);
    this.store.set({ ...moveToPlane(this.store.state, settings), planeStep: snapshot.step, weights });
  }

  /** Returns the other views to their pretrained models, since the run that they used is gone. */
  takeBack() {
    const { state } = this.store;
    const { plane, planeStep } = state.pretrained;
    const weights = this.pretrainedWeights.get(state.pretrained) ?? null;
    this.store.set({ ...moveToPlane(state, plane), planeStep, weights });
  }

  /** @param {Settings} settings @param {number} step @returns {Promise<Snapshot>} */
  ask(settings, step) {
    return new Promise((answer) => {
      this.worker.onmessage = ({ data }) => answer(data);
      this.worker.postMessage({ settings, step });
    });
  }
}

/** @param {Snapshot} snapshot */
function weightsOf(snapshot) {
  return forBoth((model) => snapshot[model].weights);
}
