"""An explained case as JSON, with every rule that fired at full precision."""

from rulekit.analysis.explain.case import Derivation, ExplainedCase, Given, TableRow
from rulekit.analysis.explain.goal import plain_answers
from rulekit.analysis.explain.working import Tally
from rulekit.analysis.plain import Json
from rulekit.diagnostics import Source
from rulekit.inference.trace import Reason
from rulekit.language import write


def case_dict(explained: ExplainedCase) -> dict[str, Json]:
    baseline = explained.baseline
    found: dict[str, Json] = {
        "answers": plain_answers(explained.answers),
        "effect_on": explained.effect_on,
        "baseline": baseline.value if baseline else None,
        "compared_with": {"source": baseline.source, "rows": baseline.rows, "exact": baseline.is_exact}
        if baseline
        else None,
        "inputs": [_given(given, baseline is not None) for given in explained.inputs],
        "steps": [_derivation(derivation, explained.source) for derivation in explained.derivations],
    }
    found |= {"row": _row(explained.row)} if explained.row else {}
    return {**found, "goal": explained.goal.to_dict()} if explained.goal else found


def _given(given: Given, has_baseline: bool) -> dict[str, Json]:
    """An input that is compared with nothing keeps its value in the baseline, so that it adds 0."""
    return {
        "name": given.variable.name,
        "label": given.variable.title,
        "value": given.value,
        "state": given.state,
        "default": given.is_default,
        "effect": given.effect or 0.0 if has_baseline and not given.variable.unit else given.effect,
        "compared": given.effect is not None,
    }


def _row(row: TableRow) -> dict[str, Json]:
    found: dict[str, Json] = {"number": row.number, "label": row.label}
    if row.before:
        old = {given.variable.name: given for given in row.before.inputs}
        found["inputs_before"] = [{"name": n, "value": old[n].value, "state": old[n].state} for n in row.changed]
        found["answers_before"] = plain_answers(row.before.answers)
    return found


def _derivation(derivation: Derivation, source: Source) -> dict[str, Json]:
    model, outline, working = derivation.reasoning.model, derivation.reasoning.outline, derivation.working
    terms = {term.name: write.expression(term.definition) for term in derivation.output.members}
    numbers = {term.name: term.definition for term in derivation.output.members if isinstance(term.definition, float)}
    costs = dict(zip(derivation.output.categories, derivation.output.class_costs, strict=True))
    return {
        "model": model.name,
        "kind": model.kind,
        "output": derivation.output.name,
        "method": derivation.reasoning.method,
        "answer": derivation.answer,
        "excused": derivation.is_excused,
        "prediction": derivation.is_prediction,
        "support": derivation.support,
        "unassigned": derivation.unassigned,
        "terms": {**terms, **numbers},
        "rules": [_reason(reason, derivation, source) for reason in derivation.reasoning.reasons],
        **({"actual": derivation.actual} if derivation.actual is not None else {}),
        **({"tables": list(map(_tally, working.tallies))} if working and working.tallies else {}),
        **({"outline": vars(outline)} if outline else {}),
        **({"cohort_rows": rows} if (rows := derivation.reasoning.cohort_rows) else {}),
        **({"totals": totals} if (totals := derivation.reasoning.totals) else {}),
        **({"costs": costs, "likelier": derivation.likelier} if derivation.output.costs else {}),
    }


def _tally(tally: Tally) -> dict[str, Json]:
    parts: list[Json] = [
        {
            "text": write.expression(part.written),
            "value": None if part.value != part.value else part.value,
            "weight": part.weight,
            "counts": part.counts,
        }
        for part in tally.parts
    ]
    return {"function": tally.function, "result": float(tally.result), "parts": parts}


def _reason(reason: Reason, derivation: Derivation, source: Source) -> dict[str, Json]:
    rule, record = reason.rule, derivation.records.get(id(reason.rule))
    text = " ".join(write.statement(rule).split("\n")) if reason.part is None else write.expression(reason.part)
    return {
        "line": source.line_of(rule.span),
        "text": text,
        "because": rule.because,
        **({"made_a_difference": bool(derivation.made_a_difference(reason))} if rule.because else {}),
        "matches": [{"condition": write.expression(m.condition), "degree": m.degree} for m in reason.matches],
        "degree": reason.degree,
        "weight": float(rule.weight),
        "share": reason.share,
        "tree": reason.tree,
        "value": reason.value,
        "degrees": {term: float(x) for term, x in reason.degrees.items()},
        **({"points": reason.points} if reason.points else {}),
        **({"factors": reason.factors} if reason.factors else {}),
        **({"covers": vars(record)} if record else {}),
    }
