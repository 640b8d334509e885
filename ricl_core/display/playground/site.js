// Starts each playground of a page of the site. The first keeps its state in the address.

import { mount, openingState } from "./app.js";
import { ADDRESSED, readAddress, writeAddress } from "./state/address.js";
import { Store } from "./state/store.js";
import { throttled } from "./state/throttle.js";

/** @import { State } from "./state/store.js" */

const QUIET_MS = 350; // browsers limit how often an address may change

/** @param {string} workerSource */
export function start(workerSource) {
  document.querySelectorAll("div.playground").forEach((element, index) => {
    const root = /** @type {HTMLElement} */ (element);
    const { views, settings } = JSON.parse(root.dataset.options ?? "");
    const defaults = openingState(views, settings);
    const store = new Store(
      index ? defaults : readAddress(location.search, defaults, views.includes("train")),
    );
    mount(root, views, store, workerSource);
    if (index) return;
    keepInAddress(store, defaults);
    anchorViews(root);
  });
}

/** @param {Store} store @param {State} defaults */
function keepInAddress(store, defaults) {
  const write = () => {
    const address = new URL(location.href);
    address.search = writeAddress(address.search, store.state, defaults);
    address.hash = store.state.view || address.hash;
    history.replaceState(history.state, "", address);
  };
  store.watch([...ADDRESSED, "view"], throttled(write, QUIET_MS));
}

/** An address that ends in a view's name opens at that view. @param {HTMLElement} root */
function anchorViews(root) {
  for (const section of root.querySelectorAll(".pg-view")) {
    section.id = section.getAttribute("data-view") ?? "";
    if (location.hash === `#${section.id}`) section.scrollIntoView({ behavior: "instant" });
  }
}
