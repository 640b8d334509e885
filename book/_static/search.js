// Sphinx's search, taught the ways in which people cite the paper, and given excerpts that can be read.

{
  /** @type {Record<string, string>} */
  const FULL_NAMES = { thm: "Theorem", lem: "Lemma", fig: "Figure", tab: "Table" };
  const SHORT_NAME = /\b(thm|lem|fig|tab)\.?\s*(?=[a-f]?\.?\d)/gi;
  const NOT_PROSE = "script, style, svg, summary, .headerlink, .cell_input, .highlight, .controls, div.math";
  const parse = (/** @type {string} */ html) => new DOMParser().parseFromString(html, "text/html").body;

  /**
   * HTML names its Greek letters and most signs as TeX does. Anything harder is left out.
   * @param {string} tex
   */
  const readable = (tex) => {
    const entities = tex.slice(2, -2).replaceAll("\\|", "‖").replace(/\\([a-z]+)/gi, "&$1;");
    const text = parse(entities.replaceAll("<", "&lt;")).textContent;
    return /[\\&;{^_]/.test(text) ? "…" : text;
  };

  const query = Search.query;
  Search.query = (typed) =>
    query(typed.replace(/["“”]/g, "").replace(SHORT_NAME, (_, name) => `${FULL_NAMES[name.toLowerCase()]} `));

  Search.htmlToText = (html, anchor) => {
    const article = /** @type {HTMLElement} */ (parse(html).querySelector("article"));
    for (const unwanted of article.querySelectorAll(NOT_PROSE)) unwanted.remove();
    for (const formula of article.querySelectorAll(".math")) formula.replaceWith(readable(formula.textContent));
    const section = anchor && article.querySelector(`[id="${anchor.slice(1)}"]`);
    return (section || article).textContent.replace(/\s+/g, " ");
  };
}
