"""The site that the tests build: its pages, and one more that uses every part of a chapter."""

import re

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests.support import ROOT

PAGES = [
    path.relative_to(ROOT).with_suffix("").as_posix()
    for entry in re.findall(r"(?:root|file|glob): (\S+)", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
    for suffix in ("md", "ipynb")
    for path in sorted(ROOT.glob(f"{entry}.{suffix}"))
]
CHAPTERS = [name for name in PAGES if re.match(r"notebooks/\d", name)]
REPOSITORY = {"GITHUB_REPOSITORY": "owner/book", "GITHUB_REF_NAME": "trunk", "GITHUB_SHA": "abc123"}

DIAGRAM = """<svg viewBox="0 0 200 40" width="600"><title>A box</title>
<rect width="200" height="40" fill="var(--paper)" stroke="var(--bayes)"/><text x="9" y="25">Prompt</text></svg>"""
OPENING = """# Sample

[To the figure](sample.ipynb#figure-sample) and [to the refresher](refresher.md#Vectors-and-lengths)

![From Markdown](diagrams/sample.svg)"""
PROOF = r"""<details class="proof"><summary>Proof of Lemma Z.9</summary>

**1.** The aardvark $\mu$ has the length $\sqrt{\mu^\top \mu}$.

</details>"""
CODE = {
    "hide-input": "from pathlib import Path\nfrom ricl_core.display import *",
    "remove-input": "show_diagram(Path('diagrams/sample.svg'), 'From code')",
    "question": """quarter = 1 / 4
ask_choice("Which is even?", {"$2^3$": "It is eight.", "Nine": "It is odd."}, right="$2^3$")
ask_number(
    "What is a quarter?", quarter, within=0.01
)""",
    "solution": "say(f'The answer is {28 * quarter:g}.')",
    "figure-sample": "show(figure(line([0, 1], [0, 1], None, 'bayes'), x='x', y='y'), 'Far down')",
}


def add_sample_chapter(book):
    cells = [new_markdown_cell(OPENING)]
    for tag, source in CODE.items():
        cells += [new_code_cell(source, metadata={"tags": [tag]}), new_markdown_cell("Filler.\n\n" * 20)]
    cells.append(new_markdown_cell(PROOF))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), book / "book/sample.ipynb")
    (book / "book/diagrams/sample.svg").write_text(DIAGRAM, encoding="utf-8")
    with (book / "_toc.yml").open("a", encoding="utf-8") as contents:
        contents.write("      - file: book/sample\n")
