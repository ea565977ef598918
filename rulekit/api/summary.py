"""What learning did, as a user gets it."""

from typing import Self

from rulekit.files import PathLike
from rulekit.learn.result import LearningResult
from rulekit.render.page import points_of
from rulekit.render.scores import learning_text


class LearningSummary(LearningResult):
    """The `lesson` of a learned rule base. Printing it gives the table that `rulekit learn` prints.

    It has `scores`, `changes` and `remarks`, the number of `rows`, the `steps` of each model, and whether the rule base
    `improved`.
    """

    @classmethod
    def of(cls, result: LearningResult) -> Self:
        """The same result, able to print itself."""
        return cls(**vars(result))

    def plot(self, path: PathLike, width: str = "16cm") -> None:
        """Draw the error on the training rows after each iteration, with a panel for each step that iterates.

        Parameters
        ----------
        path
            A .svg, .png or .pdf file.
        width
            On paper, such as "8.5cm" or "6in".
        """
        from rulekit.render.plots.figure import Plot
        from rulekit.render.plots.scores import learning_panel, words_panel

        panels = list(map(learning_panel, self.curves))
        caption = (
            "The error on the training rows, before rounding. Always giving the mean or the classes' shares has 1."
        )
        nothing = words_panel("No step of this learning tuned numbers by iterations, so there is no curve.")
        Plot(panels or [nothing], points_of(width), caption * bool(panels)).save(path)

    def __str__(self) -> str:
        return learning_text(self)
