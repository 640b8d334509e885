// The view of live.py's widget: the kernel sends each state, and the notebook keeps a picture of the last.

import { element, part } from "./elements.js";
import { showExplorer } from "./panels.js";
import { saveOutput } from "./saved.js";

const REST_MS = 500; // a picture is taken once the sliders have been still for this long
const MOVED = "change:value change:index"; // for a continuous slider, and for one with stops
const WORKING = "Working…";
const UNANSWERED = "Waiting for the kernel. If it has stopped, choose Run ▸ Run All Cells.";

/**
 * Waits for Plotly, which the page needs only once, from any explorer.
 * @param {WidgetModel} channel
 */
function loadPlotly(channel) {
  return new Promise((loaded) => {
    const load = () => {
      const source = channel.get("plotly");
      if (source && !window.riclPlotly) {
        window.riclPlotly = import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
        window.dispatchEvent(new Event("ricl-plotly"));
      }
      if (window.riclPlotly) loaded(window.riclPlotly);
    };
    window.addEventListener("ricl-plotly", load, { once: true });
    channel.on("change:plotly", load);
    load();
    if (!window.riclPlotly) channel.send({ wants: "plotly" });
  });
}

/**
 * The explorer as HTML that needs no script.
 * @param {HTMLElement} root
 */
async function picture(root) {
  const copy = /** @type {HTMLElement} */ (root.cloneNode(true));
  const plots = /** @type {Plot[]} */ ([...root.querySelectorAll(".plot")]);
  const size = { format: "svg", width: null, height: null }; // as it is drawn
  // An image cannot take a dark theme's text colour, so it gets white paper of its own.
  const sources = await Promise.all(
    plots.map(({ data, layout }) => Plotly.toImage({ data, layout: { ...layout, paper_bgcolor: "white" } }, size)),
  );
  const alt = part(root, "figcaption").textContent;
  copy.querySelectorAll(".plot").forEach((plot, i) => {
    plot.replaceWith(Object.assign(new Image(), { src: sources[i], alt }));
  });
  copy.querySelectorAll(".tools, .working, .spoken, [hidden]").forEach((unwanted) => unwanted.remove());
  copy.ariaBusy = null;
  return copy.outerHTML;
}

/** @param {{ model: WidgetModel, el: HTMLElement }} view */
export async function render({ model, el }) {
  // Anywidget drops all messages to its own model if the browser stalls as it opens. A plain model loses none.
  const channel = await model.widget_manager.get_model(model.get("channel"));
  if (!channel.comm_live) return; // restored from a file, so the saved picture stays

  const root = element(
    "figure",
    "explorer tex2jax_ignore mathjax_ignore",
    element("p", "asleep"),
    element("p", "working", WORKING),
    element("pre", "failure"),
    element("div", "panels"),
    element("div", "readouts"),
    element("figcaption", "", model.get("caption")),
  );
  part(root, ".failure").role = "alert";
  part(root, ".readouts").ariaLive = "polite";
  root.ariaBusy = "true";
  el.append(element("style", "", `.saved-${model.get("channel")} { display: none; }`), root);

  await loadPlotly(channel);
  const show = showExplorer(root, () => channel.get("state"));
  let resting = 0;

  function update() {
    const { failure, asleep } = channel.get("state");
    root.ariaBusy = String(channel.get("busy"));
    part(root, ".working").textContent = WORKING;
    part(root, ".failure").textContent = failure;
    part(root, ".asleep").textContent = asleep;
    clearTimeout(resting);
    if (channel.get("busy")) return;
    show();
    resting = setTimeout(savePicture, REST_MS);
  }

  async function savePicture() {
    const figure = await picture(root);
    const withFigure = (/** @type {string} */ html) => html.replace(/<figure.*<\/figure>/s, () => figure);
    saveOutput(model, `saved-${model.get("channel")}`, withFigure);
  }

  // A kernel that is shut down, or busy with a cell, sends nothing. The plot must not pass for the new one.
  function awaitKernel() {
    if (channel.get("busy")) return;
    root.ariaBusy = "true";
    part(root, ".working").textContent = UNANSWERED;
  }

  /** @type {WidgetModel[]} */
  const sliders = await Promise.all(
    model.get("sliders").map((/** @type {string} */ id) => model.widget_manager.get_model(id)),
  );
  for (const slider of sliders) slider.on(MOVED, awaitKernel);
  channel.on("change:busy", update);
  update();
  return () => {
    for (const slider of sliders) slider.off(MOVED, awaitKernel);
    channel.off("change:busy", update);
    clearTimeout(resting);
  };
}
