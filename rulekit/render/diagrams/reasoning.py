"""One case's reasoning as a diagram: the fullest layout that fits the page."""

from collections.abc import Iterator

from rulekit.analysis.explain.case import ExplainedCase
from rulekit.model.kinds import kind_of
from rulekit.render.diagrams.across import Across
from rulekit.render.diagrams.cards import SMALL
from rulekit.render.diagrams.down import Down, Fold
from rulekit.render.diagrams.graphs import Diagram, fitted
from rulekit.render.diagrams.pieces import CHARACTER, Detail
from rulekit.render.page import SMALLEST_PRINT, USUAL_WIDTH

#: Three columns need about so many characters.
_FEWEST_ACROSS = 85
#: With more steps, those off the path never all fit: first not their working, and then not their cards.
_MOST_WORKED, _MOST_APART = 7, 24
#: The inputs, and the rules or parts of a step, in the fullest layout and in those that follow.
_FULL, _LESS, _LEAST = (8, 8), (6, 5), (4, 3)


def _characters(width: float, smallest: float) -> int:
    return int(width * SMALL / smallest / CHARACTER) - 6


def reasoning_diagram(explained: ExplainedCase, width: float = USUAL_WIDTH) -> Diagram:
    """`width` is in points."""
    return fitted(_layouts(explained, _characters(width, SMALLEST_PRINT)), width, SMALLEST_PRINT)


def path_diagram(explained: ExplainedCase, width: float, smallest: float) -> Diagram:
    """For a sheet: the effects and the path to the answer, with no text under `smallest` points."""
    characters = _characters(width, smallest)
    tries = ((1.0, False), (0.9, True), (0.7, True), (0.5, True))
    layouts = (
        Down(explained, Detail(int(characters * share), *_LESS), Fold.ALL, is_stacked) for share, is_stacked in tries
    )
    return fitted((layout.diagram for layout in layouts), width, smallest, largest=SMALL)


def _layouts(explained: ExplainedCase, characters: int) -> Iterator[Diagram]:
    main, steps = explained.main, {one.output.span or one.output.name for one in explained.derivations}
    is_blend = main.answer is not None and not main.decision and not main.working
    is_blend = is_blend and not kind_of(main.reasoning.model).starts_from  # a ledger needs the whole width
    if len(explained.derivations) == 1 and is_blend and characters >= _FEWEST_ACROSS:
        for share, counts in ((1.0, _FULL), (0.92, _FULL), (1.0, _LESS), (0.88, _LESS)):
            yield Across(explained, Detail(int(characters * share), *counts)).diagram
    tries = [(Fold.NOTHING, _FULL), (Fold.NOTHING, _LESS)] if len(steps) <= _MOST_WORKED else []
    tries += [(Fold.WORKING, _LESS)] if len(steps) <= _MOST_APART else []
    for fold, counts in (*tries, (Fold.STEPS, _LESS), (Fold.PATH, _LESS), (Fold.PATH, _LEAST)):
        yield Down(explained, Detail(characters, *counts), fold, is_stacked=False).diagram
    for share in (0.9, 0.7, 0.5):
        yield Down(explained, Detail(int(characters * share), *_LEAST), Fold.PATH, is_stacked=True).diagram
