// Sphinx's search, taught the ways in which people cite the paper, and given excerpts that need no server.

{
  /** @type {Record<string, string>} */
  const FULL_NAMES = { thm: "Theorem", lem: "Lemma", fig: "Figure", tab: "Table" };
  const SHORT_NAME = /\b(thm|lem|fig|tab)\.?\s*(?=[a-f]?\.?\d)/gi;
  const EQUATION = /^\s*\(?eq(?:uation|n)?s?\.?\s*\(?(a?)\.?(\d+)\)?\s*$/i;
  const [BEFORE, LENGTH] = [80, 240]; // of an excerpt, in characters
  let sought = "";

  const query = Search.query;
  Search.query = (typed) => {
    sought = typed
      .replace(/["“”]/g, "")
      .replace(SHORT_NAME, (_, name) => `${FULL_NAMES[name.toLowerCase()]} `)
      .replace(EQUATION, "Eq. $1$2");
    query(sought);
  };

  // Of the chapters that state an equation, the first introduces it.
  Scorer.score = ([page, , , , score]) =>
    EQUATION.test(sought) ? score - Number(page.match(/\d+/)?.[0] ?? 99) / 100 : score;

  /** @param {string} text */
  const soughtIn = (text) => {
    const words = splitQuery(sought.toLowerCase()).filter((word) => !stopwords.includes(word));
    const stems = words.map((word) => new Stemmer().stemWord(word).replace(/i$/, "")); // "accuracy" gives "accuraci"
    const forms = [sought.toLowerCase().trim(), ...stems.sort((one, other) => other.length - one.length)];
    const lowered = text.toLowerCase();
    const form = forms.find((wanted) => lowered.includes(wanted)) ?? "";
    return { start: lowered.indexOf(form), length: form.length };
  };

  /**
   * What stands at the link's anchor or, for a whole page, around what was sought.
   * @param {string} link
   */
  const excerpt = (link) => {
    const [page, anchor] = link.split(/\.html#?/);
    const { text, anchors } = PROSE[page];
    const start = anchors[anchor] ?? text.lastIndexOf(" ", soughtIn(text).start - BEFORE) + 1;
    const end = text.indexOf(" ", start + LENGTH);
    const shown = `${start > 1 && !anchor ? "… " : ""}${end < 0 ? text.slice(start) : `${text.slice(start, end)} …`}`;

    const found = soughtIn(shown);
    const mark = Object.assign(document.createElement("span"), { className: "highlighted" });
    mark.append(shown.slice(found.start, found.start + found.length));
    const context = Object.assign(document.createElement("p"), { className: "context" });
    context.append(shown.slice(0, found.start), mark, shown.slice(found.start + found.length));
    return context;
  };

  // A name from the API already has a description beside its link.
  new MutationObserver(() => {
    for (const link of document.querySelectorAll("ul.search li > a:only-child"))
      link.after(excerpt(link.getAttribute("href") ?? ""));
  }).observe(document.body, { childList: true, subtree: true });
}
