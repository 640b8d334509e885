"""Make a Markdown image from ``diagrams/`` part of the page, so that it takes the page's colours and its links work."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

from ricl_core.display.diagrams import diagram_html


class InlineDiagrams(SphinxTransform):
    default_priority = 200  # before Sphinx collects the images

    def apply(self, **options: Any) -> None:
        for image in list(self.document.findall(nodes.image)):
            path = Path(self.env.relfn2path(image["uri"])[1])
            if path.parent.name == "diagrams":
                self.env.note_dependency(str(path))
                image.parent.replace_self(nodes.raw("", diagram_html(path, ""), format="html"))


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_transform(InlineDiagrams)
    return {"parallel_read_safe": True}
