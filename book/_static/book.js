// What the style sheet cannot do alone: wide tables and equations, printing and the download's name.

{
  const page = document.documentElement;
  /** @type {(selector: string) => any[]} */
  const all = (selector) => [...document.querySelectorAll(selector)];

  const overflow = new ResizeObserver((changes) => {
    for (const { target: box } of changes)
      box.classList.toggle("scrolls", box.scrollWidth > box.clientWidth + 1);
  });

  document.addEventListener("DOMContentLoaded", () => {
    for (const formula of all(".math")) formula.classList.add("nohighlight"); // or a search would break its TeX
    for (const link of all(".btn-download-source-button[href^='data:']"))
      link.download = `${DOCUMENTATION_OPTIONS.pagename.split("/").pop()}.ipynb`;
  });

  window.addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    for (const box of all(".wide-table, .pst-scrollable-table-container, div.math")) overflow.observe(box);
  });

  let screenTheme = page.dataset.theme;
  /** @type {HTMLDetailsElement[]} */
  let closedProofs = [];
  window.addEventListener("beforeprint", () => {
    [screenTheme, closedProofs] = [page.dataset.theme, all("details.proof:not([open])")];
    page.dataset.theme = "light";
    for (const proof of closedProofs) proof.open = true;
  });
  window.addEventListener("afterprint", () => {
    page.dataset.theme = screenTheme;
    for (const proof of closedProofs) proof.open = false;
  });
}
