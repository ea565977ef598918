"""Scores as text: what learning did, how a rule base does, and how several compare."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rulekit.analysis.scoring.measures import ClassMeasures, Measures, NumberMeasures
from rulekit.diagnostics import printable
from rulekit.names import brief, counted, listing
from rulekit.render.columns import grid
from rulekit.render.neglect import neglect_text

if TYPE_CHECKING:
    from rulekit.analysis.scoring.evaluate import Evaluation, Importance, OutputScores, Provenance
    from rulekit.comparison.summary import Comparison
    from rulekit.learn.result import LearningResult, Score

#: These are in the target's own units, so they get significant digits. Shares get three decimals.
_IN_TARGET_UNITS = ("MSE", "RMSE", "MAE")
#: A changed formula can run to pages. The file has all of it.
_LONGEST_CHANGE = 149
#: The smallest p that three decimals can show.
_LEAST_P = 0.001
RATES = "Given is a share of the group's rows, missed of those that have the class, and wrongly given of the others."


def figure(value: float | None, measure: str = "") -> str:
    """A score as it is printed, given the heading of its measure. One that is not known is a dash."""
    if value is None or value != value:
        return "-"
    return brief(value) if measure in _IN_TARGET_UNITS else f"{round(value, 3) + 0.0:.3f}"


def _beyond_accuracy(measures: ClassMeasures) -> dict[str, float]:
    cost = {} if measures.mean_cost is None else {"mean cost": measures.mean_cost}
    return {**cost, "AUC": measures.auc, "log loss": measures.log_loss}


def _recalls(measures: ClassMeasures) -> dict[str, float]:
    """Of the classes that occur."""
    return {name: own.recall for name, own in measures.classes.items() if own.rows}


def figures(measures: Measures) -> dict[str, str]:
    """The measures that are worth showing, by their headings."""
    found = {"MSE": measures.mse, "RMSE": measures.rmse}
    if isinstance(measures, NumberMeasures):
        found = {"R²": measures.r2, **found, "MAE": measures.mae, "Theil's U2": measures.theil_u2}
    elif isinstance(measures, ClassMeasures):
        found = {
            "accuracy": measures.accuracy,
            **_beyond_accuracy(measures),
            "macro precision": measures.macro_precision,
            "macro recall": measures.macro_recall,
            "macro F1": measures.macro_f1,
            "MSE": measures.mse,
        }
    return {heading: figure(value, heading) for heading, value in found.items()}


def learning_text(lesson: "LearningResult") -> str:
    """What `rulekit learn` prints."""
    warnings = [neglect_text(own, is_draft=lesson.is_draft) for own in lesson.neglected]
    lines = [*warnings, *[""] * bool(warnings), *(f"{name}: {steps}" for name, steps in lesson.steps.items())]
    for _, own in groupby(lesson.scores, lambda score: score.output):
        lines += _learning_lines(list(own), "after" if lesson.improved else "tried")
    if lesson.changes:
        lines += [
            "",
            "Largest changes" if lesson.changes[-1].startswith("line") else "Changes",
            *(f"  {change[:_LONGEST_CHANGE]}{'…' * (len(change) > _LONGEST_CHANGE)}" for change in lesson.changes),
        ]
    if not lesson.improved:
        lines += ["", "Found nothing better, so the rules stay as they are."]
    return printable("\n".join(lines))


def _learning_lines(scores: "list[Score]", after: str) -> list[str]:
    """The main measure on each set of rows. For classes, then the other measures on the rows that were not learned."""
    before = "before" if any(score.before is not None for score in scores) else ""

    def row(label: str, *values: float | None) -> list[str]:
        return [f"  {label}", figure(values[0]) if before else "", *map(figure, values[1:])]

    rows = [[f"{scores[0].measure} of {scores[0].output}", before, after, "baseline", "MSE"]]
    rows += [[*row(x.rows, x.before, x.after, x.baseline), figure(x.error, "MSE")] for x in scores]
    unseen = scores[1:] or scores
    for score in unseen:
        if score.details and isinstance(score.details.after, ClassMeasures):
            columns = [_details(own) if isinstance(own, ClassMeasures) else {} for own in score.details]
            rows += [[""] * 5, [score.rows.partition(",")[0], "", "", "", ""]]
            rows += [[*row(label, *(column.get(label) for column in columns)), ""] for label in columns[1]]
    return [
        "",
        *grid(rows, "<>>>>", ""),
        *(
            f"  {counted(x.unanswered, 'row')} got no answer ({x.rows.partition(',')[0]}), which counts against it"
            for x in unseen
            if x.unanswered
        ),
    ]


def _details(measures: ClassMeasures) -> dict[str, float]:
    return _beyond_accuracy(measures) | {f"recall of {name}": value for name, value in _recalls(measures).items()}


def provenance_text(seen: "Provenance", source: str | None) -> str:
    """A caution if the numbers may have seen the rows that they are scored on. `source` is what they did see."""
    if seen == "training":
        return "These are the training rows: the numbers were learned from them, so expect less on new rows."
    if seen == "other":
        return f"The numbers were learned from another table ({source}). Any rows shared with it are training rows."
    return ""


def importance_lists(importance: "Importance | None") -> dict[str, str]:
    """Such as {"inputs": "hours 100 and marks 40"}."""
    groups = {"inputs": importance.inputs, "lower models": importance.models} if importance else {}
    return {title: listing(f"{name} {x:.0f}" for name, x in sizes.items()) for title, sizes in groups.items() if sizes}


def _labelled_grid(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """Labels on the left, then columns of figures."""
    return grid(rows, "<" + ">" * (len(rows[0]) - 1), indent)


def evaluation_text(evaluation: "Evaluation") -> str:
    """What `rulekit evaluate` prints."""
    paragraphs = [
        "\n".join(map(neglect_text, evaluation.neglected)),
        provenance_text(evaluation.seen, evaluation.learned_from),
    ]
    for output, scores in evaluation.outputs.items():
        paragraphs.append("\n".join([output, *_measures_lines(scores)]))
        if isinstance(scores.measures, ClassMeasures):
            paragraphs.append("\n".join(_confusion_lines(scores.measures)))
            paragraphs += ["\n".join(grid(rate_rows(*own), "<<>>>")) for own in scores.groups_by.items()]
            paragraphs += [f"  {RATES}"] if scores.groups_by else []
        paragraphs += [f"  Importance of {title}: {own}" for title, own in importance_lists(scores.importance).items()]
    return printable("\n\n".join(filter(None, paragraphs)))


def group_rows(column: str, groups: dict[str, Measures], overall: Measures, most: int | None = None) -> list[list[str]]:
    """Headings, and the first `most` measures of all the rows and of each group."""
    headings = list(figures(overall))[:most]
    rows = [[column, "rows", *headings]]
    for label, own in [("all", overall), *groups.items()]:
        shown = figures(own)
        rows.append([label, f"{own.rows:,}", *(shown.get(heading, "-") for heading in headings)])
    return rows


def rate_rows(column: str, groups: dict[str, Measures]) -> list[list[str]]:
    """Headings, and how often each class is given, missed and wrongly given in each group."""
    of_classes = {label: own.classes for label, own in groups.items() if isinstance(own, ClassMeasures)}
    rows = [["class", column, "given", "missed", "wrongly given"]]
    for name in next(iter(of_classes.values()), {}):
        for label, classes in of_classes.items():
            own = classes[name]
            rows.append([name, label, *map(figure, (own.given, own.missed, own.wrongly_given))])
    return rows


def _measures_lines(scores: "OutputScores") -> list[str]:
    overall, lines = scores.measures, list[str]()
    for column, groups in scores.groups_by.items() or [("", {})]:
        lines += [*[""] * bool(lines), *_labelled_grid(group_rows(column, groups, overall))]
    lines.append(f"  {baseline_text(scores)}")
    if overall.unanswered:
        lines.append(f"  {counted(overall.unanswered, 'row')} got no answer, which counts against it.")
    return lines


def baseline_text(scores: "OutputScores") -> str:
    """What can be had without looking at the inputs."""
    trivial, score = scores.trivial, figure(scores.baseline)
    if not isinstance(trivial, ClassMeasures):
        return f"Always giving the mean scores {score}."
    always = f"Always giving the commonest class scores {score}."
    if trivial.mean_cost is not None:
        always = f"Always giving {scores.trivial_class} scores {score}, at a mean cost of {figure(trivial.mean_cost)}."
    return f"{always} The classes' shares have a log loss of {figure(trivial.log_loss)}."


def _confusion_lines(measures: ClassMeasures) -> list[str]:
    rows = [("actual", "precision", "recall", "F1", *(f"said {name}" for name in measures.classes))]
    for (name, own), counts in zip(measures.classes.items(), measures.confusion, strict=True):
        rows.append((name, figure(own.precision), figure(own.recall), figure(own.f1), *map(str, counts)))
    return _labelled_grid(rows)


def comparison_text(comparison: "Comparison") -> str:
    """What `rulekit compare` prints."""
    parts = [own for own in (comparison, comparison.test) if own and (own.models or own.failures)]
    paragraphs = [_comparison_warning(comparison), *(text for own in parts for text in _comparison_paragraphs(own))]
    spread = "spread: standard deviation over the splits. " if comparison.models else ""
    has_costs = any("mean cost" in figures(own.measures) for part in parts for own in part.models.values())
    test = "a paired test of the costs" if has_costs else "Wilcoxon's signed-rank test"
    paragraphs.append(f"{spread}p: {test} against the best, row by row.")
    return printable("\n\n".join(filter(None, paragraphs)))


def _comparison_warning(comparison: "Comparison") -> str:
    if not (neglected := comparison.neglected):
        return ""
    first, *others = neglected
    also = f"\n  Some class is also never or almost never predicted by {listing(others)}." if others else ""
    return neglect_text(neglected[first], model=first) + also


def _comparison_paragraphs(comparison: "Comparison") -> list[str]:
    models = comparison.models
    of_classes = {name: own.measures for name, own in models.items() if isinstance(own.measures, ClassMeasures)}
    main, others = "accuracy" if comparison.measure == "accuracy" else "R²", ["RMSE", "MAE"]
    if of_classes:
        others = [*_beyond_accuracy(next(iter(of_classes.values()))), "macro F1"]
    noisy = f"with noise {brief(comparison.noise)}" if comparison.noise else ""
    spread = "spread" if any(len(own.splits) > 1 for own in models.values()) else ""
    rows = [["model", main, spread, *others, noisy, "p", "size", "fit s"]]
    for name, own in models.items():
        shown = figures(own.measures)
        p = "best" if own.p is None else f"<{_LEAST_P}" if own.p < _LEAST_P else figure(own.p)
        scores = shown[main], f"±{figure(own.spread)}" if spread else "", *(shown[heading] for heading in others)
        effort = f"{own.size:,.0f}", f"{own.fit_seconds:.2f}"
        rows.append([name, *scores, figure(own.noisy) if noisy else "", p, *effort])
    lines = _labelled_grid(rows, "") if models else []
    lines += [f"{name} failed: {reason}" for name, reason in comparison.failures.items()]
    lines += [
        f"{name} gave {counted(own.measures.unanswered, 'row')} no answer, which counts against it"
        for name, own in models.items()
        if own.measures.unanswered
    ]
    title = f"{comparison.target}, held-out: {comparison.protocol}, {counted(comparison.rows, 'row')}"
    paragraphs = [title, "\n".join(lines)]
    if of_classes:
        classes = next(iter(of_classes.values())).classes
        sizes = {name: own.rows for name, own in classes.items() if own.rows}
        paragraphs.append(_across("recall", sizes, {name: _recalls(own) for name, own in of_classes.items()}))
    if grouped := {name: own.groups for name, own in models.items() if own.groups}:
        sizes = {label: own.rows for label, own in next(iter(grouped.values())).items()}
        by_group = {name: {label: own.score for label, own in groups.items()} for name, groups in grouped.items()}
        paragraphs.append(_across(f"{main} by {comparison.by}", sizes, by_group))
    return paragraphs


def _across(title: str, sizes: dict[str, int], models: dict[str, dict[str, float]]) -> str:
    """A row for each model, and a column for each class or group."""
    rows = [[title, *(f"{label} ({size:,})" for label, size in sizes.items())]]
    rows += [[name, *(figure(own[label]) for label in sizes)] for name, own in models.items()]
    return "\n".join(_labelled_grid(rows, ""))
