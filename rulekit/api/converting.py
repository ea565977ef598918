"""`rulekit convert`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rulekit.api.exporting import PROGRAMS, exported
from rulekit.diagnostics import RulekitError, Source
from rulekit.files import PathLike, TextFile, check_writable, origins_of, suffix_of, write_over
from rulekit.formats import fcl, fis, fll
from rulekit.formats.exporting import system_of
from rulekit.formats.importing import rules_text
from rulekit.formats.system import RefusalError
from rulekit.language.format import format_text
from rulekit.model.build import build
from rulekit.model.spec import Spec
from rulekit.render.documents.markup import latex_of, markdown_of
from rulekit.render.reports.paper import paper_tables

FORMATS = {".fis": fis, ".fcl": fcl, ".fll": fll}
TABLES = {".tex": latex_of, ".md": markdown_of}


def convert(source: PathLike, destination: PathLike) -> list[str]:
    """Convert between .rules, .fis, .fcl and .fll, or to code or tables. Returns remarks on what differs.

    Parameters
    ----------
    source
        The file to read.
    destination
        The file to write, which may also be .py, .c (with its header), .sql, .xlsx, .tex or .md. One that exists is
        backed up.
    """
    given, wanted = (
        suffix_of(source, [".rules", *FORMATS]),
        suffix_of(destination, [".rules", *FORMATS, *TABLES, *PROGRAMS]),
    )
    read = Source(TextFile.read(source).text, str(source))
    text, remarks = convert_text(read, given, ".rules" if wanted in PROGRAMS else wanted)
    files = {Path(destination): text.encode()}
    if wanted in PROGRAMS:
        files, cautions = exported(Source(text, read.name), Path(destination))
        remarks += cautions
    for path in files:
        check_writable(path, origins_of(source))
    for path, content in files.items():
        if backup := write_over(path, content, origins_of(source)):
            remarks.append(f"the previous text of {path} is in {backup.name}")
    return remarks


def convert_text(source: Source, given: str, wanted: str) -> tuple[str, list[str]]:
    remarks: list[str] = []
    if given == ".rules":
        text, spec = source.text, build(source)
    else:
        with _refusing(source):
            system = FORMATS[given].read(source.text)
            text, remarks = rules_text(system, Path(source.name).name), system.remarks
        spec, text = _checked(Source(text, source.name)), format_text(text)
    if wanted == ".rules":
        return text, remarks
    if wanted in TABLES:
        return TABLES[wanted](paper_tables(spec, source)), remarks
    with _refusing(source, has_places=given == ".rules"):
        system = system_of(spec, Path(source.name).stem)
        return FORMATS[wanted].write(system), remarks + system.remarks


@contextmanager
def _refusing(source: Source, has_places: bool = True) -> Iterator[None]:
    try:
        yield
    except RefusalError as refusal:
        raise RulekitError(
            [source.diagnose(refusal.span if has_places else None, refusal.message, refusal.hint)]
        ) from None


def _checked(converted: Source) -> Spec:
    try:
        return build(converted)
    except RulekitError as error:
        first = error.diagnostics[0]
        hint = "; ".join(filter(None, [first.hint, first.excerpt and f"it would read: {first.excerpt.strip()[:200]}"]))
        raise RulekitError(f"this cannot be carried over: {first.message}", hint, converted.name) from None
