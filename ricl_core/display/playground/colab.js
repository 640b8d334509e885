// Starts the playgrounds of a cell in Colab, whose output is a frame with no address worth keeping.

import { mount, openingState } from "./app.js";
import { Store } from "./state/store.js";

/** @param {string} workerSource */
export function start(workerSource) {
  for (const element of document.querySelectorAll("div.playground:not(:has(.pg-view))")) {
    const root = /** @type {HTMLElement} */ (element);
    const { views, settings } = JSON.parse(root.dataset.options ?? "");
    mount(root, views, new Store(openingState(views, settings)), workerSource);
  }
}
