// The view of live.py's widget: the kernel sends each state.

async function loadPlotly(model) {
  if (!window.riclPlotly) {
    model.send("plotly");
    const source = await new Promise((received) => model.on("msg:custom", received));
    window.riclPlotly ??= import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  }
  await window.riclPlotly;
}

async function render({ model, el }) {
  el.innerHTML = `<figure class="explorer tex2jax_ignore"><div class="panels" role="img"></div>
    <div class="readouts" aria-live="polite"></div><figcaption></figcaption></figure>`;
  el.querySelector("figcaption").textContent = el.querySelector(".panels").ariaLabel = model.get("caption");
  await loadPlotly(model);
  model.on("change:state", showExplorer(el, () => model.get("state")));
}

export default { render };
