"""A rule base as a program that runs without rulekit."""

import re
from pathlib import Path, PurePath

from rulekit.diagnostics import RulekitError, Source
from rulekit.inference.engine import Engine
from rulekit.language import write
from rulekit.model.build import build
from rulekit.scalar.lowering.lower import lower, skips_on_text
from rulekit.scalar.printing import c, excel, python, sql
from rulekit.scalar.program import Cells, Program, UnsayableError

PROGRAMS = {".py": python.TARGET, ".c": c.TARGET, ".sql": sql.TARGET, ".xlsx": excel.TARGET}


def exported(source: Source, path: Path) -> tuple[dict[Path, bytes], list[str]]:
    """The content of each file that `path` stands for, and what its user should know."""
    suffix, spec = path.suffix.lower(), build(source)
    origin = f"Made by rulekit from {PurePath(source.name).name}. To change it, edit that file and convert it again."
    if suffix == ".c" and re.search(r"""["'\\\x00-\x1f]|\?\?""", path.stem):
        raise RulekitError("C cannot include a header of this name", "leave out quotes and backslashes", str(path))
    try:
        program = lower(Engine(spec), PROGRAMS[suffix])
        program.cautions += _left_to_the_caller(program)
        if suffix == ".c":
            code, header = c.c_of(program, source, origin, path.stem)
            files = {path: code.encode(), path.with_suffix(".h"): header.encode()}
        elif suffix == ".xlsx":
            files = {path: excel.workbook_of(program, source, origin)}
        else:
            files = {path: (python.python_of if suffix == ".py" else sql.sql_of)(program, source, origin).encode()}
    except UnsayableError as refusal:
        raise RulekitError([source.diagnose(refusal.node.span, refusal.problem, refusal.hint)]) from None
    return files, program.cautions


def _left_to_the_caller(program: Program) -> list[str]:
    cohorts = () if program.target.has_table else program.spec.cohorts
    skips = skips_on_text(program.spec) if program.target.cells is Cells.NUMBERS else ()
    return [
        *(f"one case has no cohort, so give {name} with it, as if it were an input" for name in cohorts),
        *(f"C takes no text, so it is for the caller to skip a row when {write.expression(own)}" for own in skips),
    ]
