// A finger that lands on a slider may only be scrolling the page, yet the browser moves the slider at once.

const SIDEWAYS_PX = 8;

/**
 * Holds `slider` still under a finger, until that moves sideways or ends a tap.
 * Call this before adding other listeners, which then hear of no move that it undoes.
 * @param {HTMLInputElement} slider
 */
export function letFingersScroll(slider) {
  /** @type {{x: number, y: number, before: string, wanted?: string} | null} */
  let landing = null;

  function release() {
    const wanted = landing?.wanted;
    landing = null;
    if (!wanted) return;
    slider.value = wanted;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  }

  slider.addEventListener("pointerdown", ({ pointerType, x, y }) => {
    landing = pointerType === "touch" ? { x, y, before: slider.value } : null;
  });
  slider.addEventListener("input", (event) => {
    if (!landing) return;
    [landing.wanted, slider.value] = [slider.value, landing.before];
    event.stopImmediatePropagation();
  });
  slider.addEventListener("pointermove", ({ x, y }) => {
    if (landing && Math.abs(x - landing.x) > Math.max(SIDEWAYS_PX, Math.abs(y - landing.y))) release();
  });
  slider.addEventListener("pointerup", release); // which a scroll never sends
  for (const lifted of ["touchend", "touchcancel"]) slider.addEventListener(lifted, () => (landing = null));
}
