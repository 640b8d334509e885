// Keeps the reader's place: a link or a search opens the fold that it points into, and Back finds the page as it was.

{
  /** @type {(selector: string) => any[]} */
  const all = (selector) => [...document.querySelectorAll(selector)];
  const [FOLDS, LINKS] = ["article details", "article a"];

  // Read now, since Sphinx clears them once it has highlighted them.
  const searched = localStorage.getItem("sphinx_highlight_terms")?.split(" ").filter(Boolean) ?? [];
  const wasSought = (/** @type {Element} */ part) =>
    searched.length > 0 && searched.every((word) => part.textContent.toLowerCase().includes(word));

  /** A step's link to `check-3-4-6` becomes the anchor `step-3-4-6`, and that check links back to it. */
  const linkStepsAndChecks = () => {
    for (const link of all(`${LINKS}[href*='.html#check-']`)) {
      const step = link.hash.replace("#check-", "step-");
      if (!document.getElementById(step)) link.id = step;
    }
    let check = "";
    for (const part of all(`article [id^='check-'], ${LINKS}`)) {
      if (part.id.startsWith("check-")) check = part.id;
      else if (check && part.textContent.startsWith("Back to the"))
        part.hash = check.replace("check-", "step-");
    }
  };

  /**
   * Opens the proof that holds `part`, and returns what scrolls there.
   * @param {HTMLElement | null | undefined} part
   */
  const reveal = (part) => {
    const proof = part?.closest("details.proof");
    if (!part || !proof) return () => {};
    proof.setAttribute("open", "");
    return () => {
      part.scrollIntoView({ block: part === proof ? "start" : "center", behavior: "instant" });
      part.focus({ preventScroll: true });
    };
  };
  const linked = () => document.getElementById(location.hash.slice(1));
  window.addEventListener("hashchange", () => reveal(linked())());

  // A browser that loads the page again, as it does from disk, closes every fold.
  window.addEventListener("pagehide", () => {
    const place = { open: all(FOLDS).map((fold) => fold.open), link: all(LINKS).indexOf(document.activeElement) };
    sessionStorage.setItem(location.href, JSON.stringify({ ...place, top: scrollY }));
  });

  /** Opens the folds that the reader needs, and returns what scrolls to their place. */
  const arrive = () => {
    const [{ type }] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    const left = type !== "navigate" && JSON.parse(sessionStorage.getItem(location.href) ?? "null");
    if (left) {
      all(FOLDS).forEach((fold, i) => (fold.open = left.open[i]));
      return () => {
        scrollTo({ top: left.top, behavior: "instant" });
        all(LINKS)[left.link]?.focus({ preventScroll: true });
      };
    }
    if (location.hash) return reveal(linked());
    for (const proof of all("details.proof").filter(wasSought)) proof.open = true;
    return reveal(all("article :is(p, li)").find(wasSought));
  };

  document.addEventListener("DOMContentLoaded", () => {
    linkStepsAndChecks();
    const scroll = arrive();
    window.addEventListener("load", async () => {
      await window.MathJax?.startup?.promise; // until then the page has another height
      // Firefox scrolls by itself in the next frame, to make up for the folds that opened.
      requestAnimationFrame(() => requestAnimationFrame(scroll));
    });
  });
}
