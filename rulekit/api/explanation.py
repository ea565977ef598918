"""One case's reasoning, ready to print, save or show in a notebook."""

import json
from typing import TYPE_CHECKING, Any

from rulekit.analysis.explain.case import ExplainedCase
from rulekit.analysis.explain.plain import case_dict
from rulekit.files import Origin, PathLike, suffix_of, write_bytes
from rulekit.render.case.text import explanation_text
from rulekit.render.page import points_of

if TYPE_CHECKING:
    from rulekit.render.diagrams.graphs import Diagram

FORMATS = (".svg", ".png", ".pdf", ".dot", ".json", ".txt")


class Explanation:
    """Why one case got its answers. Get one from `RuleBase.explain` or `RuleBase.explain_row`, and print it."""

    def __init__(self, explained: ExplainedCase, is_complete: bool, reads: tuple[Origin, ...]) -> None:
        self.explained, self._reads = explained, reads
        #: False if the case lacks an answer, or was answered without some of its evidence.
        self.is_complete = is_complete

    @property
    def answers(self) -> dict[str, Any]:
        """The case's answer columns, as `RuleBase.answer` gives them."""
        return dict(self.explained.answers)

    def __str__(self) -> str:
        return explanation_text(self.explained)

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        """Every rule that fired, at full precision, so that the answer can be recomputed."""
        return case_dict(self.explained)

    def diagram(self, width: str = "16cm") -> "Diagram":
        """The reasoning as a diagram, whose `svg()` gives its text.

        Parameters
        ----------
        width
            On paper, such as "8.5cm" or "6in". What matters least is folded until no text is under 7 points.
        """
        from rulekit.render.diagrams.reasoning import reasoning_diagram

        return reasoning_diagram(self.explained, points_of(width))

    def save(self, path: PathLike, width: str = "16cm") -> None:
        """Write it to a file.

        Parameters
        ----------
        path
            Its suffix chooses a diagram (.svg, .png, .pdf, .dot), the text (.txt) or `to_dict` (.json).
        width
            As for `diagram`.
        """
        suffix = suffix_of(path, FORMATS)
        if suffix in (".json", ".txt"):
            text = str(self) if suffix == ".txt" else json.dumps(self.to_dict(), indent=2, ensure_ascii=False)
            write_bytes(path, (text + "\n").encode(), self._reads)
        else:
            self.diagram(width).save(path, self._reads)

    def _repr_svg_(self) -> str:
        return self.diagram().svg()
