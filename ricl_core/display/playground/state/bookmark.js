// The playground's address in its cell's metadata, which outlives both the kernel and the cell's output.

/**
 * @typedef {object} Cell
 * @property {{toJSON(): {data?: Record<string, any>}[]}} [outputs]
 * @property {(name: string) => Record<string, string> | undefined} getMetadata
 * @property {(name: string, value: Record<string, string>) => void} setMetadata
 */

const FIELD = "ricl_playground";
const WIDGET = "application/vnd.jupyter.widget-view+json";

/**
 * An address counts only for the views and settings that Python gave, so that edited code takes effect.
 * @param {WidgetModel} model
 */
export function bookmarkOf(model) {
  const opening = () => JSON.stringify([model.get("views"), model.get("settings")]);
  const cells = /** @type {Iterable<Cell>} */ (model.widget_manager.context?.model.cells ?? []);
  const cell = [...cells].find(({ outputs }) =>
    outputs?.toJSON().some(({ data }) => data?.[WIDGET]?.model_id === model.get("key")),
  );
  return {
    read: () => cell?.getMetadata(FIELD)?.[opening()] ?? "",
    /** @param {string} address */
    write: (address) => cell?.setMetadata(FIELD, { ...cell.getMetadata(FIELD), [opening()]: address }),
  };
}
