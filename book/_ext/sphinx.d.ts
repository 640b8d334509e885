// What Sphinx's own scripts give to those in book/_static.

declare const DOCUMENTATION_OPTIONS: { pagename: string };

declare const Search: {
  query(typed: string): void;
  htmlToText(html: string, anchor?: string): string;
};

interface Window {
  MathJax?: { startup?: { promise: Promise<void> } };
}
