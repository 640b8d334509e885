"""Draw the map of results from what each folded proof says that it uses. Graphviz's ``dot`` lays it out.

Usage: python -m tools.draw_results_map
"""

import json
import re
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

ROOT = Path(__file__).parents[1]
MAP = ROOT / "book/diagrams/results.svg"
BOX_WIDTH, BOX_HEIGHT = 87, 58

# Each box's row and its two lines of text. Four boxes a row fit a phone.
BOXES = {
    "B.1": (0, "a rule’s", "error"),
    "B.2": (1, "best clean", "rule"),
    "B.5": (1, "active", "eigenvalues"),
    "B.6": (0, "what a", "layer does"),
    "B.3": (2, "best robust", "rule"),
    "B.7": (2, "exact", "weights"),
    "B.4": (3, "the same in", "every task"),
    "C.1": (3, "the loss", "picks it"),
    "B.8": (3, "finite", "prompts"),
    "C.2": (4, "infinite", "data"),
    "3.2": (4, "optimal", "weights exist"),
    "3.3": (4, "why depth", "helps"),
    "C.3": (8, "prompts", "in the limit"),
    "3.4": (5, "training can", "be optimal"),
    "F.1": (5, "the price in", "prompts"),
    "3.5": (6, "standard", "training fails"),
    "E.1": (6, "the price in", "accuracy"),
    "D.1": (7, "gradient", "flow"),
    "N.1": (7, "the depth", "needed"),
    "N.2": (6, "enough", "depth"),
    "N.3": (7, "the rate", "is 1/T"),
    "N.4": (8, "flow with", "no bound"),
    "N.5": (9, "the flow", "can diverge"),
}

# The fallback colours serve JupyterLab, which shows the drawing as an image, outside any theme.
HEAD = """<title>Which result rests on which</title>
<style>
.results-map text { font: 14px Arial, Helvetica, sans-serif; text-anchor: middle; fill: currentColor; }
.results-map a, .results-map a:is(:hover, :visited) { color: inherit; text-decoration: none; }
.results-map .results-name { text-decoration: underline; }
.results-map a rect { fill: var(--neutral, grey); fill-opacity: 0.1; stroke: var(--neutral, grey); }
.results-map .results-theorem { --neutral: var(--adversarial, steelblue); }
.results-map .results-theorem rect { fill-opacity: 0.22; stroke-width: 1.5; }
.results-map .results-ours rect { stroke-dasharray: 5 3; stroke-width: 2; }
.results-map a:is(:hover, :focus) rect { fill-opacity: 0.4; }
.results-map > path { fill: none; stroke: currentColor; stroke-width: 1.2; marker-end: url(#results-head); }
</style>
<marker id="results-head" viewBox="0 0 8 8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
<path d="M0 0 L8 4 L0 8 Z" fill="currentColor"/></marker>
<rect width="100%" height="100%" style="fill: var(--paper, white)"/>"""


class Result(NamedTuple):
    name: str
    chapter: str
    uses: list[str]

    @property
    def link(self) -> str:
        return f"../notebooks/{self.chapter}.html#{re.sub('[ .]', '-', self.name.lower())}"

    @property
    def tooltip(self) -> str:
        return f"Its proof uses {', '.join(self.uses) or 'no other result'}."


def read_results(folder: Path = ROOT / "notebooks") -> dict[str, Result]:
    """Every result that the chapters state, by its number."""
    results = {}
    for path in sorted(folder.glob("*.ipynb")):
        text = "\n\n".join(cell.source for cell in nbformat.read(path, 4).cells)
        for name, number in re.findall(r"^> \*\*((?:Lemma|Theorem|Corollary) (\w\.\d+))", text, re.M):
            opening = rf"<summary>Proof of {re.escape(name)}</summary>\s*\*\*Uses:\*\*(.*?)(\*\*|\n\n)"
            proof = re.search(opening, text, re.S)
            if not proof:
                raise ValueError(f"{path.name} has no folded proof of {name} that opens with **Uses:**.")
            results[number] = Result(name, path.stem, sorted(set(re.findall(r"\b[3B-FN]\.\d\b", proof[1]))))
    return results


def arrows(results: dict[str, Result]) -> list[tuple[str, str]]:
    """Each (used, user) pair that no longer chain of uses implies."""

    def rests_on(number: str) -> set[str]:
        return {earlier for used in results[number].uses for earlier in (used, *rests_on(used))}

    return [
        (used, number)
        for number, result in results.items()
        for used in result.uses
        if not any(used in rests_on(other) for other in result.uses)
    ]


def _lay_out(results: dict[str, Result]) -> dict[str, Any]:
    statements = [
        "nodesep=0.06; ranksep=0.4; edge [arrowsize=0.6]",
        f"node [shape=box, fixedsize=true, width={BOX_WIDTH / 72}, height={BOX_HEIGHT / 72}]",  # in inches
        *(f'"{number}"' for number in results),
        *(f'"{a}" -> "{b}" [minlen={max(BOXES[b][0] - BOXES[a][0], 1)}]' for a, b in arrows(results)),
    ]
    graph = f"digraph {{ {'; '.join(statements)} }}"
    return json.loads(subprocess.check_output(["dot", "-Tjson0", "-y"], input=graph, text=True))


def _box(number: str, result: Result, centre: str) -> str:
    x, y = map(float, centre.split(","))
    _row, first, second = BOXES[number]
    ours = " results-ours" if number.startswith("N") else ""
    return f"""<a href="{result.link}" class="results-{result.name.split()[0].lower()}{ours}">
<title>{result.tooltip}</title><g transform="translate({x:g} {y:g})">
<rect x="{-BOX_WIDTH / 2}" y="{-BOX_HEIGHT / 2}" width="{BOX_WIDTH}" height="{BOX_HEIGHT}" rx="5"/>
<text y="-12" class="results-name">{result.name}</text> <text y="6">{first}</text> <text y="22">{second}</text>
</g></a>"""


def draw(results: dict[str, Result]) -> str:
    layout = _lay_out(results)
    nodes, parts = layout["objects"], []
    for edge in layout["edges"]:
        _tip, start, *controls = edge["pos"].split()
        title = f"{nodes[edge['tail']]['name']} to {nodes[edge['head']]['name']}"
        parts.append(f'<path d="M{start} C{" ".join(controls)}"><title>{title}</title></path>')
    parts += [_box(node["name"], results[node["name"]], node["pos"]) for node in nodes]
    _, height, width, _ = map(float, layout["bb"].split(","))
    frame = f'viewBox="-1 -1 {width + 2:g} {height + 2:g}" width="{1.2 * width:.0f}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" class="results-map" {frame}>'
    return "\n".join([opening, HEAD, *parts, "</svg>\n"])


if __name__ == "__main__":
    MAP.write_text(draw(read_results()), encoding="utf-8")
