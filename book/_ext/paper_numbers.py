"""Let Markdown that reads well in JupyterLab become sphinx-proof statements, and let a search find the paper's numbers.

A quotation that opens with **Lemma B.5 (Title).** becomes that lemma, under the paper's number, and can be
linked as ``lemma-b-5``. JupyterLab would show a ``prf:lemma`` directive as raw code.

JupyterLab finds a check by its cell's id, such as ``check-b-5-1``. On the site, that id labels the check's heading.
"""

import re
from typing import Any

import nbformat
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

_STATEMENT = re.compile(
    r"> \*\*(Theorem|Lemma|Corollary|Assumption) (\w\.\d+)( \(.*?\))?\.\*\* *(.*)((?:\n>.*)*)"
)
_PROOF = re.compile(r'<details class="proof">\s*<summary>(Proof of \w+ \w\.\d+)')
_CHECK_LINK = re.compile(r"\]\([\w./]+\.ipynb#cell-id=(check-[\w-]+)\)")
_SET_UP = re.compile(r"\A%run .*\n+")  # it serves only a reader who runs one check alone
_EXHIBITS = re.compile(r"\b(Figure|Table)s? (A?\d)\b(?: and (A?\d)\b)?")


def _anchor(name: str) -> str:
    return re.sub("[ .]", "-", name.lower())


def _index(anchor: str, *names: str) -> addnodes.index:
    return addnodes.index(entries=[("single", name, anchor, "main", None) for name in names])


def _directive(match: re.Match[str]) -> str:
    kind, number, title, first, rest = match.groups()
    body = first + re.sub(r"\n> ?", "\n", rest)
    label = _anchor(f"{kind} {number}")
    return f"````{{prf:{kind.lower()}}} {number}{title or ''}\n:label: {label}\n:nonumber:\n\n{body}\n````"


def rewrite(app: Sphinx, page: str, source: list[str]) -> None:
    if str(app.env.doc2path(page)).endswith(".ipynb"):
        notebook = nbformat.reads(source[0], as_version=4)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _STATEMENT.sub(_directive, cell.source)
                cell.source = _CHECK_LINK.sub(r"](#\1)", cell.source)
                if cell.get("id", "").startswith("check-"):
                    cell.source = f"({cell.id})=\n{cell.source}"
            else:
                cell.source = _SET_UP.sub("", cell.source)
        source[0] = nbformat.writes(notebook)


class NumberStatements(SphinxTransform):
    """Give each statement the paper's title, and list it in the index, whose entries a search puts first."""

    default_priority = 800  # before Sphinx collects the index

    def apply(self, **options: Any) -> None:
        for statement in list(self.document.findall(nodes.Element)):
            if "proof" in statement["classes"] and (title := statement.next_node(nodes.title)):
                # sphinx-proof brackets a whole title: 'Lemma (B.5 (Title))'.
                title[:] = [nodes.Text(re.sub(r"\((\w\.\d+.*)\)$", r"\1", title.astext()))]
                anchor, number = statement["ids"][0], title.astext().split()[0]
                statement += _index(anchor, f"{anchor.split('-')[0].capitalize()} {number}", number)


class IndexProofsAndExhibits(SphinxTransform):
    """List each folded proof, and each section whose title or captions name a figure or table of the paper."""

    default_priority = 800

    def apply(self, **options: Any) -> None:
        exhibits: dict[str, nodes.Element] = {}
        for node in list(self.document.findall(lambda node: isinstance(node, nodes.raw | nodes.title))):
            text = node.astext()
            if proof := _PROOF.search(text):
                node[:] = [nodes.Text(text.replace("<details ", f'<details id="{_anchor(proof[1])}" ', 1))]
                self.document += _index(_anchor(proof[1]), proof[1])
            elif self.env.docname.startswith("notebooks/"):
                while not isinstance(node, nodes.section | nodes.document):
                    node = node.parent
                for kind, *numbers in _EXHIBITS.findall(text) if node["ids"] else ():
                    exhibits = {f"{kind} {number}": node for number in numbers if number} | exhibits
        self.document.extend(_index(section["ids"][0], name) for name, section in exhibits.items())


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", rewrite, priority=400)  # before cell_tags respells the links
    app.add_transform(NumberStatements)
    app.add_transform(IndexProofsAndExhibits)
    return {"parallel_read_safe": True}
