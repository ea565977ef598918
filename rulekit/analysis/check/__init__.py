"""Finds what the author of a valid rule base missed. It needs no data."""

from functools import cached_property

from rulekit.analysis.check.context import Context
from rulekit.analysis.check.coverage import bare_stretches, coverage
from rulekit.analysis.check.excuses import lost_to_excuses
from rulekit.analysis.check.idle import idle_rules
from rulekit.analysis.check.members import once_a_line
from rulekit.analysis.check.promises import promises
from rulekit.analysis.check.rules import misleading_weights, narrow_ranges, repeats, unused, unused_constants
from rulekit.analysis.check.standing import Promise, standings
from rulekit.analysis.check.times import dates_as_arithmetic, mixed_units
from rulekit.diagnostics import Diagnostic, Source
from rulekit.model.spec import Spec

_CHECKS = (
    coverage,
    bare_stretches,
    repeats,
    idle_rules,
    unused,
    unused_constants,
    narrow_ranges,
    misleading_weights,
    lost_to_excuses,
    dates_as_arithmetic,
    mixed_units,
    promises,
)


class Examination:
    """The findings and the standing of the promises, which share their work."""

    def __init__(self, spec: Spec, source: Source) -> None:
        self._context = Context(spec, source)

    @cached_property
    def findings(self) -> list[Diagnostic]:
        """A broken promise is an error, and so is the mean of one value. The rest are warnings."""
        spec, source = self._context.spec, self._context.source
        found = list(once_a_line((finding for one in _CHECKS for finding in one(self._context)), spec))
        found += [source.diagnose(one.span, one.problem, one.hint, code="single_value") for one in spec.lone_values]
        return sorted(found, key=lambda finding: (finding.line, finding.column))

    @cached_property
    def promises(self) -> list[Promise]:
        return standings(self._context)
