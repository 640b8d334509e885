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
  /** @param {string} hash */
  const write = (hash) => {
    const address = new URL(location.href);
    address.search = writeAddress(address.search, store.state, defaults);
    address.hash = hash || address.hash;
    history.replaceState(history.state, "", address);
  };
  store.watch(
    [...ADDRESSED, "view"],
    throttled(() => write(store.state.view), QUIET_MS),
  );
  // Back, within the page, returns to an earlier place and keeps the reader's run.
  addEventListener("popstate", () => write(""));
}

/**
 * An address that ends in a view's name opens there, or as much lower as its picture needs.
 * @param {HTMLElement} root
 */
function anchorViews(root) {
  for (const section of root.querySelectorAll(".pg-view")) {
    const view = section.getAttribute("data-view") ?? "";
    // Until the page has loaded, the browser would scroll back to an element with that id.
    addEventListener("load", () => setTimeout(() => (section.id = view)));
    if (location.hash !== `#${view}`) continue;
    section.scrollIntoView({ behavior: "instant" });
    section.querySelector(".pg-picture")?.scrollIntoView({ behavior: "instant", block: "nearest" });
  }
}
