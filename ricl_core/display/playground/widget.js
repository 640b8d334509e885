// The view of widget.py's model: Python sends settings, and gets weights back.
//
// The page trains its way back from an address: the kernel's after a reload, and the notebook's after a restart.
// The notebook also holds a picture.

import { saveOutput } from "../saved.js";
import { mount, openingState } from "./app.js";
import { admissible, forBoth, isPlanar } from "./model/settings.js";
import { ADDRESSED, readAddress, writeAddress } from "./state/address.js";
import { bookmarkOf } from "./state/bookmark.js";
import { Store } from "./state/store.js";
import { throttled } from "./state/throttle.js";
import { box, html } from "./views/dom.js";
import { pictureOf } from "./views/picture.js";
import { tooStrong } from "./views/words.js";

/** @import { Settings } from "./model/settings.js" */

const SEND_EVERY_MS = 500; // during training or a drag, since each message wakes the kernel
const REST_MS = 700; // before a picture is taken; views that are out of sight have caught up by then

/**
 * @typedef {object} Editable What anywidget's model has besides.
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 */

/** @param {string} workerSource */
export function start(workerSource) {
  /** @param {{model: WidgetModel & Editable, el: HTMLElement}} widget */
  function render({ model, el }) {
    const [views, marker] = [model.get("views"), `saved-${model.get("key")}`];
    const trains = views.includes("train");
    const defaults = () => openingState(views, model.get("settings"));
    const bookmark = bookmarkOf(model);
    const store = new Store(readAddress(model.get("address") || bookmark.read(), defaults(), trains));
    const root = box("playground tex2jax_ignore");
    el.append(html("style", {}, `.${marker} { display: none; }`), root);
    const trainer = mount(root, views, store, workerSource);

    /** @param {Partial<Settings>} changes */
    function configure(changes) {
      // Run All repeats the calls that led up to the saved run.
      if (!store.state.view && bookmark.read()) {
        store.set(readAddress(bookmark.read(), defaults(), trains));
        trainer.work();
        return;
      }
      const { settings, pretrained, scenario } = store.state;
      const plane = { ...settings, ...changes };
      if (isPlanar(plane) && admissible(plane))
        store.set({ pretrained: { ...pretrained, plane }, notice: "" });
      else if (!trains) store.set({ notice: tooStrong(plane) });
      store.set({ scenario: changes.mean ? "" : scenario });
      trainer.reset();
      trainer.change(changes);
    }

    function send() {
      const { history, replayTo, weights, view } = store.state;
      const last = history.at(-1);
      const trained = last?.step ? forBoth((name) => last[name].weights) : {};
      // While the page works its way back, the kernel keeps what it has.
      if (trains ? !replayTo : weights) model.set("weights", trains ? trained : weights);
      model.set("address", writeAddress("", store.state, defaults()));
      if (view) bookmark.write(model.get("address")); // only the reader replaces a saved run
      model.save_changes();
    }

    function savePicture() {
      const figure = `<figure>${pictureOf(root, model.get("_css"))}</figure>`;
      saveOutput(model, marker, (old) => old.replace(/<figure.*<\/figure>/s, () => figure));
    }

    const sendSoon = throttled(send, SEND_EVERY_MS);
    let resting = 0;
    store.watch([...ADDRESSED, "running", "dragging", "weights"], ({ running, dragging }) => {
      if (running || dragging) sendSoon();
      else send();
      clearTimeout(resting);
      resting = setTimeout(savePicture, REST_MS);
    });
    model.on("msg:custom", configure);
    return () => {
      model.off("msg:custom", configure);
      clearTimeout(resting);
      trainer.close();
    };
  }
  return { render };
}
