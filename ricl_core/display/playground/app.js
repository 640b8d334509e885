// Puts the views on one state, for the site and for JupyterLab.

import { PAPER, PLANE } from "./model/settings.js";
import { initialState } from "./state/store.js";
import { Trainer } from "./state/trainer.js";
import { box, html, write } from "./views/dom.js";
import { insideView } from "./views/inside_view.js";
import { promptView } from "./views/prompt_view.js";
import { trainView } from "./views/train_view.js";

/** @import { Settings } from "./model/settings.js" */
/** @import { Store } from "./state/store.js" */
/** @typedef {keyof typeof VIEWS} View */

const VIEWS = {
  prompt: {
    title: "Prompt it",
    build: promptView,
    introduction:
      "Two pretrained transformers read the labelled points, and each draws a boundary. One was pretrained under " +
      "attack. An adversary may move the query, marked ?, anywhere in its ball: can it cross a boundary?",
  },
  inside: {
    title: "Look inside",
    build: insideView,
    introduction:
      "Each point of that prompt is a token. In a layer, every token looks at the demonstrations and takes a small " +
      "step. Go through the layers, and watch the answer appear in the query's empty label slot.",
  },
  train: {
    title: "Train it",
    build: trainView,
    introduction:
      "Two transformers start from random weights and see the same tasks, but only one has its queries attacked. " +
      "Green lines show the Bayes rules, which are the best possible with and without an attack.",
  },
};

/** @param {View[]} views @param {Partial<Settings>} settings Those that Python has set. */
export function openingState(views, settings) {
  const planar = !views.includes("train") || settings.dimension === 2;
  return initialState({ ...(planar ? PLANE : PAPER), ...settings });
}

/**
 * A lone view gets no heading, since its chapter introduces it.
 * @param {HTMLElement} root @param {View[]} views @param {Store} store @param {string} workerSource
 */
export function mount(root, views, store, workerSource) {
  const needs = { plane: views.some((view) => view !== "train"), run: views.includes("train") };
  const trainer = new Trainer(store, workerSource, needs);
  const notice = html("p", { class: "pg-notice", role: "alert" });
  const sections = views.map((view, i) => {
    const { title, build, introduction } = VIEWS[view];
    const heading = [
      html("h2", {}, html("span", { class: "pg-ordinal" }, String(i + 1)), title),
      html("p", { class: "pg-lead" }, introduction),
    ];
    const parts = [...(views.length > 1 ? heading : []), box("pg-frame", build(store, trainer))];
    const section = html(
      "div",
      { class: "pg-view", role: "region", "aria-label": title, "data-view": view },
      ...parts,
    );
    for (const use of ["click", "input", "focusin"]) section.addEventListener(use, () => store.set({ view }));
    return section;
  });
  store.watch(["notice"], (state) => write(notice, state.notice));
  root.replaceChildren(notice, ...sections);
  // A plain key is meant for the control, and must not turn the book's page or delete a cell. Ctrl+S goes through.
  root.addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || event.stopPropagation());
  return trainer;
}
