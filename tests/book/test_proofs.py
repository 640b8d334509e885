"""Every result has a folded proof, its checks exist, and the map of results shows what the proofs say."""

import builtins
import re
from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT
from tools.chapter_faults import global_names
from tools.draw_results_map import BOXES, MAP, Result, arrows, read_results

REDRAW = "run python -m tools.draw_results_map"
CHECK_PAGES = sorted(ROOT.glob("notebooks/checks/*.ipynb"))


@pytest.fixture(scope="module")
def results():
    return read_results()


def markdown(pattern):
    cells = (cell for path in ROOT.glob(pattern) for cell in nbformat.read(path, 4).cells)
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def test_the_papers_eighteen_results_and_our_five_are_stated_and_proved(results):
    assert results.keys() == BOXES.keys()
    assert Counter(number.startswith("N") for number in results) == {False: 18, True: 5}


def test_the_first_fold_below_a_statement_is_its_proof():
    pairs = re.findall(
        r"^> \*\*((?:Theorem|Lemma|Corollary) \w\.\d).*?<summary>Proof of (.*?)</summary>",
        markdown("notebooks/*.ipynb"),
        re.S | re.M,
    )
    assert len(pairs) == len(BOXES)
    assert [stated for stated, proved in pairs if stated != proved] == []


def test_the_map_fits_a_phone():
    width = float(ElementTree.parse(MAP).getroot().get("viewBox").split()[2])
    assert width <= 30 * 14  # its text is 14 units tall


def test_the_map_shows_what_the_proofs_use(results):
    drawing = ElementTree.parse(MAP)
    drawn = [tuple(title.text.split(" to ")) for title in drawing.iterfind("{*}path/{*}title")]
    assert sorted(drawn) == sorted(arrows(results)), REDRAW
    boxes = {
        box.findtext(".//{*}text"): (box.get("href"), box.findtext("{*}title"))
        for box in drawing.iterfind("{*}a")
    }
    assert boxes == {result.name: (result.link, result.tooltip) for result in results.values()}, REDRAW


def test_a_proof_declares_each_result_whose_claims_it_borrows(results):
    folds = re.findall(
        r"<summary>Proof of \w+ (\w\.\d)</summary>(.*?)</details>", markdown("notebooks/*.ipynb"), re.S
    )
    for number, proof in folds:
        borrowed = re.findall(r"(?:[Bb]y|proof\s+of)\s+\[?(?:Lemma|Theorem|Corollary)\s+(\w\.\d)", proof)
        assert set(borrowed) <= {number, *results[number].uses}, number


def test_proofs_and_checks_link_to_each_other():
    links = r"\]\(checks/(\w+)\.ipynb#cell-id=(check-[\w-]+)\)"
    linked = set(re.findall(links, markdown("notebooks/*.ipynb")))
    present = {(path.stem, text.id) for path in CHECK_PAGES for text, _code in checks_of(path)[1]}
    assert linked and linked == present


def test_a_proof_names_each_step_that_has_no_check():
    folds = re.findall(
        r"<summary>Proof of \w+ (\w\.\d)</summary>(.*?)\*\*Not checked by computation:(.*?)</details>",
        markdown("notebooks/*.ipynb"),
        re.S,
    )
    assert len(folds) == len(BOXES)
    for number, proof, ending in folds:
        steps = set(re.findall(r"^\*\*(\d+)\.\*\*", proof, re.M))
        checked = set(re.findall(r"\[Check\]\([^)]*-(\d+)\)", proof))
        named = re.findall(r"[Cc]laims? (\d+(?:(?:,| and) \d+)*)", ending)
        assert steps - checked <= set(re.findall(r"\d+", " ".join(named))), number


def checks_of(path):
    """A page's set-up, and each check's Markdown and code cells."""
    _intro, set_up, *cells = nbformat.read(path, 4).cells
    return set_up, [(text, code) for text, code in pairwise(cells) if code.cell_type == "code"]


@pytest.mark.parametrize("path", CHECK_PAGES, ids=lambda path: path.stem)
def test_a_check_has_a_heading_a_claim_a_way_back_and_a_sign_that_it_passed(path):
    for text, code in checks_of(path)[1]:
        heading, claim = text.source.split("\n\n")
        if numbered := re.search(r"check-(\w)-(\d)-([1-9]\d?)", text.id):
            assert re.fullmatch(r"### \w+ {}\.{}, step {}".format(*numbered.groups()), heading, re.I)
        assert re.fullmatch(r".+ \[Back to the (proof|chapter)\]\(.+\)\.", claim), heading
        assert code.outputs[-1].text.endswith("✓ Passed\n"), heading


@pytest.mark.parametrize("path", CHECK_PAGES, ids=lambda path: path.stem)
def test_a_check_needs_only_the_set_up_and_leaves_its_names_alone(path):
    set_up, checks = checks_of(path)
    _, shared = global_names(set_up.source)
    for text, code in checks:
        opening, source = code.source.split("\n", 1)
        read, written = global_names(source)
        assert opening == f"%run -i set_up.py {path.stem}"
        assert (read - written - shared - set(dir(builtins)), written & shared) == (set(), set()), text.source


def test_a_check_runs_alone_in_a_new_kernel():
    _text, code = checks_of(CHECK_PAGES[1])[1][3]
    alone = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code.source)])
    NotebookClient(alone, resources={"metadata": {"path": CHECK_PAGES[1].parent}}).execute()
    assert alone.cells[0].outputs[-1].text == "✓ Passed\n"


def test_a_statement_with_no_proof_is_refused(tmp_path):
    statement = nbformat.v4.new_markdown_cell("> **Lemma B.1 (Title).** A claim.")
    nbformat.write(nbformat.v4.new_notebook(cells=[statement]), tmp_path / "chapter.ipynb")
    with pytest.raises(ValueError, match=r"no folded proof of Lemma B\.1"):
        read_results(tmp_path)


def test_an_arrow_that_a_chain_implies_is_left_out():
    uses = {"a": [], "b": ["a"], "c": ["b"], "d": ["a", "c"]}
    results = {name: Result(name, "", used) for name, used in uses.items()}
    assert arrows(results) == [("a", "b"), ("b", "c"), ("c", "d")]
