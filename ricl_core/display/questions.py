"""Questions that answer in the page, with no kernel."""

import math
from collections.abc import Mapping
from decimal import ROUND_DOWN, Context
from html import escape

from .assets import link
from .output import building_site, display, fold


def ask_choice(question: str, choices: Mapping[str, str], *, right: str) -> None:
    """Ask a question with several answers. A click on one says whether it is right, and why.

    ``choices`` maps each answer to its explanation, and ``right`` is one of its keys. The question
    and explanations are Markdown. An answer is plain text, with mathematics between dollar signs.
    """
    if right not in choices:
        raise ValueError(f"right must be one of the choices, {list(choices)}; got {right!r}.")
    # Sphinx finds mathematics only in a paragraph. JupyterLab finds it anywhere, and would break the line.
    summaries = {
        choice: f"\n\n{choice}\n\n" if building_site() else escape(choice, False) for choice in choices
    }
    folds = [
        fold(summaries[choice], f"**{'✓ Right' if choice == right else '✗ Not quite'}.** {why}")
        for choice, why in choices.items()
    ]
    display({"text/markdown": "\n\n".join([question, *folds])})


def ask_number(question: str, answer: float, *, within: float, unit: str = "") -> None:
    """Ask for a number, and say whether the reader's is no further than ``within`` from ``answer``.

    ``question`` is Markdown. ``unit``, such as ``"%"``, is written after the box, and so is the precision.
    """
    if not (math.isfinite(answer) and 0 <= within < math.inf):
        raise ValueError(
            f"answer must be finite, and within finite and at least 0; got {answer} and {within}."
        )
    stated = Context(1, ROUND_DOWN).create_decimal(str(within))  # more digits could give the answer away
    form = (
        f'<div class="number-question" data-answer="{float(answer)}" data-within="{float(within)}" '
        f'data-unit="{escape(unit)}"><label>Your answer, {f"to within {stated:f}" if within else "exactly"}: '
        f'<input size="8" autocomplete="off"> {escape(unit)}</label> '
        "<button>Check</button> <output></output></div>"
    )
    display({"text/markdown": question})
    display({"text/html": f"{form}<script>{link('questions.js')}</script>"})
