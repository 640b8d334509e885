// What the style sheet cannot do alone: wide tables and equations, folded proofs, printing and the download's name.

{
  const page = document.documentElement;
  /** @type {(selector: string) => any[]} */
  const all = (selector) => [...document.querySelectorAll(selector)];

  const overflow = new ResizeObserver((changes) => {
    for (const { target: box } of changes)
      box.classList.toggle("scrolls", box.scrollWidth > box.clientWidth + 1);
  });

  // Read now, since Sphinx clears them once it has highlighted them.
  const searched = localStorage.getItem("sphinx_highlight_terms")?.split(" ").filter(Boolean) ?? [];
  const wasSought = (/** @type {Element} */ part) =>
    searched.length > 0 && searched.every((word) => part.textContent.toLowerCase().includes(word));

  const openLinkedProof = () => {
    const proof = document.getElementById(location.hash.slice(1))?.closest("details.proof");
    proof?.setAttribute("open", "");
  };
  window.addEventListener("hashchange", openLinkedProof);

  /** @type {Element | undefined} */
  let firstFind;
  document.addEventListener("DOMContentLoaded", () => {
    for (const formula of all(".math")) formula.classList.add("nohighlight"); // or a search would break its TeX
    for (const link of all(".btn-download-source-button[href^='data:']"))
      link.download = `${DOCUMENTATION_OPTIONS.pagename.split("/").pop()}.ipynb`;
    openLinkedProof();
    if (location.hash) return;
    for (const proof of all("details.proof").filter(wasSought)) proof.open = true;
    firstFind = all("article :is(p, li)").find(wasSought);
  });

  window.addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    for (const box of all(".wide-table, .pst-scrollable-table-container, div.math")) overflow.observe(box);
    if (firstFind?.closest("details.proof")) firstFind.scrollIntoView({ block: "center" });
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
