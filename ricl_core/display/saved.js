// Writes into the notebook from the browser. A kernel's update of a display is lost once the page has reloaded.

/**
 * Replaces the HTML of the output that contains `marker`, in the notebook that shows the widget `model`.
 * @param {WidgetModel} model
 * @param {string} marker
 * @param {string | ((old: string) => string)} html
 */
export function saveOutput(model, marker, html) {
  for (const { outputs } of model.widget_manager.context?.model.cells ?? []) {
    for (let i = 0; outputs && i < outputs.length; i++) {
      const old = outputs.get(i).data["text/html"];
      if (!old?.includes(marker)) continue;
      const data = { "text/html": typeof html === "string" ? html : html(old) };
      if (data["text/html"] !== old) outputs.set(i, { output_type: "display_data", data, metadata: {} });
    }
  }
}
