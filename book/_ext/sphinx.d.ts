// What Sphinx's own scripts give to those in book/_static.

declare const DOCUMENTATION_OPTIONS: { pagename: string };

declare const Search: { query(typed: string): void };
declare const Scorer: { score(result: [string, string, string, string | null, number]): number };
declare const Stemmer: new () => { stemWord(word: string): string };
declare const stopwords: string[];
declare function splitQuery(query: string): string[];

// searching.py writes this.
declare const PROSE: Record<string, { text: string; anchors: Record<string, number> }>;

interface Window {
  MathJax?: { startup?: { promise: Promise<void> } };
}
