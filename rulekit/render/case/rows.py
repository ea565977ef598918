"""Says which row of a table an explanation is about, and what trying other values in it did."""

from rulekit.analysis.explain.case import Derivation, ExplainedCase
from rulekit.render import wording

#: Enough digits to tell any two answers apart that are written differently.
_ALL_DIGITS = 10


def about_row(explained: ExplainedCase) -> list[str]:
    """Nothing for a case that is in no table."""
    row = explained.row
    if row is None:
        return []
    title = f"Row {row.number}" + (f": {row.label}" if row.label not in ("", str(row.number)) else "")
    if row.before is None:
        return [title]
    old, new = ({given.variable.name: given for given in case.inputs} for case in (row.before, explained))
    tried = [
        f"  {new[name].variable.title}: {wording.given_value(new[name])}, in place of {wording.given_value(old[name])}"
        for name in row.changed
    ]
    finals = {final.output.name for final in explained.finals}
    answers = [
        f"  {after.output.title}: {_change(before, after)}"
        for before, after in zip(row.before.derivations, explained.derivations, strict=True)
        if _differ(before, after) or after.output.name in finals
    ]
    return [title, "Tried with", *tried, "which gives", *answers]


def _differ(before: Derivation, after: Derivation) -> bool:
    return len({(wording.value(one.answer, _ALL_DIGITS), one.is_excused) for one in (before, after)}) > 1


def _change(before: Derivation, after: Derivation) -> str:
    if not _differ(before, after):
        return f"{wording.answer(after)}, as before"
    old, new = wording.answer(before), wording.answer(after)
    if old == new:
        old, new = (wording.value(one.answer, _ALL_DIGITS) for one in (before, after))
    return f"{new}, in place of {old}"
