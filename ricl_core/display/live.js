// The view of live.py's widget: the kernel sends each state.

async function render({ model, el }) {
  el.innerHTML = `<figure class="explorer tex2jax_ignore"><div class="panels" role="img"></div>
    <div class="readouts" aria-live="polite"></div><figcaption></figcaption></figure>`;
  el.querySelector("figcaption").textContent = el.querySelector(".panels").ariaLabel = model.get("caption");
  if (!window.Plotly) await new Promise((loaded) => addEventListener("ricl-plotly", loaded, { once: true }));
  model.on("change:state", showExplorer(el, () => model.get("state")));
}

export default { render };
