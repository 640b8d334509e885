// Keeping the state somewhere else, without doing so at every frame.

/**
 * Calls `action` some milliseconds after a call, once for all the calls in between.
 * @param {() => void} action @param {number} delay
 */
export function throttled(action, delay) {
  let timer = 0;
  return () => {
    timer ||= setTimeout(() => {
      timer = 0;
      action();
    }, delay);
  };
}
