"""What the site's build wrote, read with no browser."""

import re
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

from book._ext.take_away import COLAB_BRANCH, standalone
from tests.book.sample_chapter import CHAPTERS, PAGES
from tests.support import ROOT
from tools.stray_marks import stray_marks


@pytest.mark.parametrize("name", PAGES)
def test_page_is_small_and_its_links_resolve(site, name):
    path = site / f"{name}.html"
    assert path.stat().st_size < 2_000_000
    links = (
        urlsplit(link) for link in re.findall(r'(?:href|src)="([^"]+)"', path.read_text(encoding="utf-8"))
    )
    assert [
        link.path for link in links if not link.scheme and not (path.parent / unquote(link.path)).exists()
    ] == []


@pytest.mark.parametrize("name", PAGES)
def test_no_mark_leaves_its_axes_in_any_state(site, name):
    strays = stray_marks((site / f"{name}.html").read_text("utf-8"))
    assert not strays, "\n".join(strays)


def test_statements_carry_the_papers_numbers(site):
    text = re.sub(
        r"<[^>]+>",
        "",
        "".join(
            re.findall(
                r'<p class="admonition-title"[^>]*>.*?</p>',
                "".join(path.read_text(encoding="utf-8") for path in site.glob("notebooks/*.html")),
                re.S,
            )
        ),
    )
    theorems = ["3.2", "3.4", "3.5", "C.2", "D.1", "E.1", "F.1"]
    lemmas = ["3.3", *(f"B.{n}" for n in range(1, 9)), "C.1", "C.3"]
    expected = ["Assumption 3.1", *(f"Theorem {n}" for n in theorems), *(f"Lemma {n}" for n in lemmas)]
    assert [name for name in expected if name not in " ".join(text.split())] == []


def test_chapters_are_numbered_through_the_parts(site):
    sidebar = (site / "book/index.html").read_text(encoding="utf-8")
    numbers = re.findall(r'href="../notebooks/\w+.html">(\d+)\. ', sidebar)
    assert numbers[: len(CHAPTERS)] == [str(n + 1) for n in range(len(CHAPTERS))]


@pytest.mark.parametrize("name", PAGES)
def test_no_explorer_warns_in_any_state(site, name):
    """A reader of the site can change nothing but the sliders, so advice on training is of no use either."""
    html = (site / f"{name}.html").read_text("utf-8")
    states = "".join(re.findall(r'<script type="application/json">(.*?)</script>', html, re.S))
    assert set(re.findall(r'"Warning: [^"]*|[Rr]aise steps', states)) == set()


def test_no_excerpt_gives_an_answer_away(site):
    prose = (site / "_static/prose.js").read_text("utf-8")
    assert "Which is even?" in prose
    assert "It is eight." not in prose and "The answer is 7." not in prose


def test_every_fold_in_a_chapter_is_one_that_print_knows(site):
    """A proof opens on paper. Code, solutions and the answers to a question stay as the reader left them."""
    for name in CHAPTERS:
        page = BeautifulSoup((site / f"{name}.html").read_text("utf-8"), "html.parser")
        others = page.select("article details:not(.proof, .solution, .hide, .tag_question *) > summary")
        assert [summary.text for summary in others] == []


def test_fitted_attributes_keep_their_underscores(site):
    assert "<strong>coef_</strong>" in (site / "book/api.html").read_text("utf-8")


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapters_colab_notebook_installs_this_commit_and_is_published(site, name):
    colab = f"https://colab.research.google.com/github/owner/book/blob/{COLAB_BRANCH}/{name}.ipynb"
    assert f'href="{colab}"' in (site / f"{name}.html").read_text("utf-8")
    notebook = nbformat.read(site / f"_notebooks/{name}.ipynb", 4)
    nbformat.validate(notebook)
    first = next(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert (
        first
        == '%pip install --quiet "ricl-core[data,images] @ https://github.com/owner/book/archive/abc123.zip"'
    )
    assert f"origin {COLAB_BRANCH}" in (ROOT / ".github/workflows/pages.yml").read_text("utf-8")


def test_a_download_hides_its_answers_in_colab_and_needs_no_other_file(tmp_path):
    solution = nbformat.v4.new_code_cell("say('Seven.')", metadata={"jupyter": {"source_hidden": True}})
    cells = [nbformat.v4.new_markdown_cell("# Title"), solution, nbformat.v4.new_code_cell("%run -i a.py\nx")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "chapter.ipynb")
    *_, solution, check = nbformat.reads(standalone(tmp_path / "chapter.ipynb", "chapter"), 4).cells
    assert (solution.metadata.cellView, check.metadata, check.source) == ("form", {}, "x")


def test_with_no_repository_a_download_says_how_to_install(monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    text = standalone(ROOT / "notebooks/01_tasks.ipynb", "notebooks/01_tasks")
    assert 'pip install ".[book]"' in nbformat.reads(text, 4).cells[1].source
    assert "github.com" not in text
