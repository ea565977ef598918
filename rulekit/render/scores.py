"""Scores as text: what learning did, how a rule base does, and how several compare."""

from itertools import groupby
from typing import Any

from rulekit.diagnostics import printable
from rulekit.names import brief, counted, listing
from rulekit.render.text import grid

MEASURE_NAMES = {
    "accuracy": "accuracy",
    "macro_precision": "macro precision",
    "macro_recall": "macro recall",
    "macro_f1": "macro F1",
    "r2": "R²",
    "mse": "MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "theil_u2": "Theil's U2",
}
_IN_TARGET_UNITS = ("mse", "rmse", "mae")


def figure(value: float | None, measure: str = "") -> str:
    if value is None or value != value:
        return "-"
    return brief(value) if measure in _IN_TARGET_UNITS else f"{round(value, 3) + 0.0:.3f}"


def learning_text(lesson: Any) -> str:
    lines = [f"{name}: {steps}" for name, steps in lesson.steps.items()]
    for output, own in groupby(lesson.scores, lambda score: score.output):
        scores = list(own)
        rows = [
            (f"{scores[0].measure} of {output}", "before", "after" if lesson.improved else "tried", "baseline", "MSE")
        ]
        rows += [
            (f"  {x.rows}", figure(x.before), figure(x.after), figure(x.baseline), figure(x.error, "mse"))
            for x in scores
        ]
        rows = rows if any(score.before is not None for score in scores) else [(row[0], "", *row[2:]) for row in rows]
        lines += ["", *grid(rows, "<>>>>", "")]
        if unanswered := scores[-1].unanswered:
            lines.append(f"  {counted(unanswered, 'row')} got no answer, which counts against it")
    if lesson.changes:
        lines += [
            "",
            "Largest changes" if lesson.changes[-1].startswith("line") else "Changes",
            *(f"  {change if len(change) < 150 else change[:149] + '…'}" for change in lesson.changes),
        ]
    if not lesson.improved:
        lines += ["", "Found nothing better, so the rules stay as they are."]
    return printable("\n".join(lines))


def provenance_text(result: dict[str, Any]) -> str:
    if result["seen"] == "training":
        return "These are the training rows: the numbers were learned from them, so expect less on new rows."
    if result["seen"] == "other":
        other = result["learned_from"]
        return f"The numbers were learned from another table ({other}). Any rows shared with it are training rows."
    return ""


def measures_of(scores: dict[str, Any]) -> list[str]:
    return [name for name in MEASURE_NAMES if name in scores and not ("accuracy" in scores and name == "rmse")]


def evaluation_text(result: dict[str, Any]) -> str:
    lines = [text] if (text := provenance_text(result)) else []
    for output, scores in result["outputs"].items():
        names = measures_of(scores)
        groups = {"all": scores, **scores.get("groups", {})}
        rows = [(result["by"] or "", "rows", *(MEASURE_NAMES[name] for name in names))]
        rows += [
            (label, f"{own['rows']:,}", *(figure(own.get(name), name) for name in names))
            for label, own in groups.items()
        ]
        lines += [""] * bool(lines) + [output, *grid(rows, "<" + ">" * 9)]
        trivial = "commonest class" if "accuracy" in scores else "mean"
        lines.append(f"  Always giving the {trivial} scores {figure(scores['baseline'])}.")
        if scores["unanswered"]:
            lines.append(f"  {counted(scores['unanswered'], 'row')} got no answer, which counts against it.")
        if classes := scores.get("classes"):
            rows = [("actual", "precision", "recall", "F1", *(f"said {name}" for name in classes))]
            for (name, own), counts in zip(classes.items(), scores["confusion"], strict=True):
                rows.append((name, *(figure(own[part]) for part in ("precision", "recall", "f1")), *map(str, counts)))
            lines += ["", *grid(rows, "<" + ">" * (len(classes) + 3))]
        for group, sizes in scores.get("importance", {}).items():
            lines += [
                "",
                f"  Importance of {'inputs' if group == 'inputs' else 'lower models'}: "
                + listing(f"{n} {x:.0f}" for n, x in sizes.items()),
            ]
    return printable("\n".join(lines))


def comparison_text(result: dict[str, Any]) -> str:
    main, models = result["measure"], result["models"]
    others = ["macro_f1", "mse"] if main == "accuracy" else ["rmse", "mae"]
    noisy = f"with noise {brief(result['noise'])}" if result["noise"] else ""
    rows = [
        ("model", MEASURE_NAMES[main], "spread", *(MEASURE_NAMES[name] for name in others), noisy, "p", "size", "fit s")
    ]
    for name, own in models.items():
        if "failed" not in own:
            p = "best" if own["p"] is None else "<0.001" if own["p"] < 0.001 else figure(own["p"])
            size = "-" if own["size"] is None else f"{own['size']:,.0f}"
            scores = figure(own[main]), f"±{figure(own['spread'])}", *(figure(own[name], name) for name in others)
            rows.append((name, *scores, figure(own["noisy"]) if noisy else "", p, size, f"{own['fit_seconds']:.2f}"))
    lines = [
        f"{result['target']}, held-out: {result['protocol']}, {counted(result['rows'], 'row')}",
        "",
        *grid(rows, "<" + ">" * 8, ""),
    ]
    lines += [f"{name} failed: {own['failed']}" for name, own in models.items() if "failed" in own]
    lines += [
        "",
        "spread: standard deviation over the splits. p: Wilcoxon's signed-rank test against the best, row by row.",
    ]
    if result["by"]:
        scored = {name: own["groups"] for name, own in models.items() if "groups" in own}
        groups = next(iter(scored.values()))
        table = [
            (
                f"{MEASURE_NAMES[main]} by {result['by']}",
                *(f"{label} ({own['rows']:,})" for label, own in groups.items()),
            )
        ]
        table += [(name, *(figure(own[label].get(main)) for label in groups)) for name, own in scored.items()]
        lines += ["", *grid(table, "<" + ">" * len(groups), "")]
    return printable("\n".join(lines))
