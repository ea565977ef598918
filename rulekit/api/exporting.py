"""A rule base as a program that runs without rulekit."""

import re
from pathlib import Path, PurePath

from rulekit.diagnostics import RulekitError, Source
from rulekit.inference.engine import Engine
from rulekit.model.build import build
from rulekit.scalar.lowering.lower import lower
from rulekit.scalar.printing import c, excel, python, sql
from rulekit.scalar.program import UnsayableError

PROGRAMS = {".py": python.TARGET, ".c": c.TARGET, ".sql": sql.TARGET, ".xlsx": excel.TARGET}


def exported(source: Source, path: Path) -> tuple[dict[Path, bytes], list[str]]:
    """The content of each file that `path` stands for, and what its user should know."""
    suffix, spec = path.suffix.lower(), build(source)
    origin = f"Made by rulekit from {PurePath(source.name).name}. To change it, edit that file and convert it again."
    if suffix == ".c" and re.search(r"""["'\\\x00-\x1f]|\?\?""", path.stem):
        raise RulekitError("C cannot include a header of this name", "leave out quotes and backslashes", str(path))
    try:
        program = lower(Engine(spec), PROGRAMS[suffix])
        if suffix == ".c":
            code, header = c.c_of(program, source, origin, path.stem)
            files = {path: code.encode(), path.with_suffix(".h"): header.encode()}
        elif suffix == ".xlsx":
            files = {path: excel.workbook_of(program, source, origin)}
        else:
            files = {path: (python.python_of if suffix == ".py" else sql.sql_of)(program, source, origin).encode()}
    except UnsayableError as refusal:
        raise RulekitError([source.diagnose(refusal.node.span, refusal.problem, refusal.hint)]) from None
    given = [] if program.target.has_table else list(spec.cohorts)
    remarks = [f"one case has no cohort, so give {name} with it, as if it were an input" for name in given]
    return files, program.cautions + remarks
