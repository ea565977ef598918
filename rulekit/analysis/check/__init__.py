"""Finds what the author of a valid rule base missed. It needs no data."""

from dataclasses import replace

from rulekit.analysis.check.context import Context
from rulekit.analysis.check.coverage import bare_stretches, coverage
from rulekit.analysis.check.rules import misleading_weights, narrow_ranges, repeats, unused
from rulekit.analysis.promises import breaches, variables_of
from rulekit.diagnostics import Diagnostic, Source
from rulekit.model.spec import Spec

_CHECKS = (coverage, bare_stretches, repeats, unused, narrow_ranges, misleading_weights)


def check(spec: Spec, source: Source) -> list[Diagnostic]:
    """A broken promise is an error. The rest are warnings."""
    context = Context(spec, source)
    found = [finding for one in _CHECKS for finding in one(context)]
    runnable = {*context.engine.stage_of, *(variable.name for variable in spec.inputs)}
    testable = [promise for promise in spec.promises if set(variables_of(promise)) <= runnable]
    for breach in breaches(testable, context.engine, context.landmarks):
        finding = context.warn(breach.promise, f"this promise is broken: {breach.message}", case=breach.case)
        found.append(replace(finding, severity="error"))
    return sorted(found, key=lambda finding: (finding.line, finding.column))
