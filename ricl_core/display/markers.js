// Finding the marker under the pointer. Plotly prefers the smallest mark there, so a line would win over a star on it.

const REACH = 0.7; // of a marker's size: the points of a star stick out of its circle

/**
 * How far along `axis` a value lies, from 0 to 1.
 * @param {number} value
 * @param {{ type?: string, range: number[] }} axis
 */
function share(value, { type, range: [low, high] }) {
  return ((type === "log" ? Math.log10(value) : value) - low) / (high - low);
}

/**
 * Of the markers that cover the pointer, the one whose centre is nearest, and of those the topmost with a name.
 * @param {Figure} figure as Plotly has drawn it, with the axes' ranges filled in
 * @param {MouseEvent} pointer over the plotting area
 * @returns {Point | undefined}
 */
export function markerUnder({ data, layout }, { target, clientX, clientY }) {
  if (!(target instanceof Element)) return undefined;
  const area = target.getBoundingClientRect();
  let [found, nearest] = [/** @type {Point | undefined} */ (undefined), Infinity];
  data.forEach((trace, curveNumber) => {
    if (!trace.mode?.includes("markers") || trace.visible === false || trace.hoverinfo === "skip") return;
    for (let pointNumber = 0; pointNumber < trace.x?.length; pointNumber++) {
      const x = area.left + area.width * share(trace.x[pointNumber] ?? NaN, layout.xaxis);
      const y = area.bottom - area.height * share(trace.y[pointNumber] ?? NaN, layout.yaxis);
      const distance = Math.hypot(x - clientX, y - clientY);
      const size = trace.marker?.size?.[pointNumber] ?? trace.marker?.size;
      const wins = distance < nearest || (distance === nearest && trace.name);
      if (wins && distance <= REACH * size) [found, nearest] = [{ curveNumber, pointNumber }, distance];
    }
  });
  return found;
}
