"""Carries the `learned from` line over a rename. Its items go by names, or by fingerprints of lines that hold names."""

from rulekit.editing.edits import Edit
from rulekit.editing.symbols import Symbols
from rulekit.language import syntax as s
from rulekit.language import write
from rulekit.learn.history.additions import added_rules, rule_mark
from rulekit.learn.history.lines import lines_item, open_lines, rows_by_line
from rulekit.learn.history.record import recorded, recorded_parts
from rulekit.learn.history.written import written_numbers
from rulekit.model.spec import Spec
from rulekit.names import key


def record_edits(before: Symbols, renamed: Spec) -> list[Edit]:
    """Without them, learning would take its own rules and numbers for the author's."""
    spec, edits = before.built.spec, []
    lines = (node for node in before.built.written.statements if isinstance(node, s.Learned))
    for item, typed in (option for line in lines for option in line.options):
        carry, span = _CARRIERS.get(key(item)), s.span_of(typed)
        if carry and span and recorded(spec, key(item)) and (carried := carry(spec, renamed)) != typed:
            edits.append(Edit(span, write.quoted(carried)))
    return edits


def _written(old: Spec, new: Spec) -> str:
    groups = dict(zip(_groups(old), _groups(new), strict=True))
    parts = (part.rpartition(": ") for part in recorded_parts(old, "written"))
    return "; ".join(f"{groups.get(group, group)}: {numbers}" for group, _, numbers in parts)


def _groups(spec: Spec) -> list[str]:
    """Without a record, every group of numbers counts as written."""
    return list(written_numbers(Spec(tuple(node for node in spec.statements if node is not spec.learned))))


def _extended(old: Spec, new: Spec) -> str:
    added = {id(rule) for rules in added_rules(old).values() for rule in rules}
    pairs = (pair for was, now in _models(old, new) for pair in zip(was.rules, now.rules, strict=True))
    marks = {rule_mark(was): rule_mark(now) for was, now in pairs if id(was) in added}
    return " ".join(marks.get(mark, mark) for mark in recorded(old, "extended").split())


def _lines(old: Spec, new: Spec) -> str:
    rows = rows_by_line(old)
    return lines_item(new, {now.name: [rows[rule.span] for rule in open_lines(was)] for was, now in _models(old, new)})


def _models(old: Spec, new: Spec) -> list[tuple[s.Model, s.Model]]:
    pairs = zip(old.statements, new.statements, strict=True)
    return [(was, now) for was, now in pairs if isinstance(was, s.Model) and isinstance(now, s.Model)]


_CARRIERS = {"written": _written, "extended": _extended, "lines": _lines}


def forgets_its_table(old: Spec, new: Spec) -> bool:
    """The table's digest takes the inputs in alphabetical order, and cannot be made again without the table."""

    def order(spec: Spec) -> list[int]:
        return [spec.positions[name] for name in sorted(spec.inputs_behind(spec.answered_by))]

    return bool(recorded(old, "sha256")) and order(old) != order(new)
