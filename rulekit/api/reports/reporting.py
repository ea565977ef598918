"""Writes the files of `RuleBase.report`."""

import datetime
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from rulekit.analysis.explain.among import Among
from rulekit.analysis.explain.explainer import CaseExplainer, leading_outputs, measured_output
from rulekit.analysis.reports.chosen import Chosen
from rulekit.analysis.search.domain import Domain
from rulekit.api.reports.filenames import PLACEHOLDER, file_names
from rulekit.diagnostics import RulekitError, Source
from rulekit.files import Origin, PathLike, check_writable, reporting, write_bytes
from rulekit.inference.answers import Answerer, thread_count
from rulekit.learn.clock import Progress
from rulekit.names import counted
from rulekit.notes import Note, NoteWarning
from rulekit.render.documents.blocks import Block, Document, Heading, Paragraph, Sheet
from rulekit.render.reports.listing import opening_comment, title_in
from rulekit.render.reports.sheet import index_table, sheet_blocks
from rulekit.tables.table import Table

#: Each case has a diagram, and all are in one file that a browser or a reader must open.
MOST_CASES = 5000
_MOST_LETTERS_SHOWN = 8


@dataclass(frozen=True)
class Request:
    """The arguments of `RuleBase.report`."""

    cases: bool
    id: str | None
    where: str | None
    by: list[str]
    passing: str | None
    about: str | None
    title: str | None
    goal: str | None
    may_change: Sequence[str]
    progress: Progress | None


def _printer(path: PathLike, characters: set[str]) -> Callable[[Document], bytes]:
    """A PDF adds its text to `characters`. A browser finds its own fonts."""
    if PurePath(path).suffix.lower() == ".pdf":
        from rulekit.render.documents.pdf import pdf_of

        return partial(pdf_of, characters=characters)
    from rulekit.render.documents.html import html_of

    return html_of


def _note_boxes(characters: set[str]) -> None:
    from rulekit.render.documents.fonts import without_a_font

    if lacking := without_a_font(characters):
        some = " ".join(lacking[:: -(-len(lacking) // _MOST_LETTERS_SHOWN)])
        problem = f"this machine has no font for {counted(len(lacking), 'letter')} ({some}), so the PDF shows boxes"
        warnings.warn(NoteWarning(Note(f"{problem}; install one, such as Noto, or write .html")), stacklevel=4)


class Reporter:
    """It never replaces one of the files in `reads`, or the table."""

    def __init__(
        self, source: Source, answerer: Answerer, domain: Domain, reads: tuple[Origin, ...], request: Request
    ) -> None:
        self._source, self._answerer, self._domain, self._reads, self._asked = source, answerer, domain, reads, request
        self._file = PurePath(source.name).name
        self._title = request.title or title_in(source) or PurePath(source.name).stem
        self._date = datetime.date.today().isoformat()
        self._in_pdfs: set[str] = set()

    def write(self, path: PathLike, table: Table | None) -> list[Path]:
        asked, is_pattern = self._asked, bool(PLACEHOLDER.search(os.fspath(path)))
        if table is None and (asked.cases or asked.where or asked.by or asked.passing):
            raise RulekitError("a report on cases needs a table")
        if is_pattern and not asked.cases:
            raise RulekitError(
                "a name with {id}, {name} or {row} is for a file for each case", "add --cases", str(path)
            )
        if not is_pattern and asked.cases and "{" in PurePath(path).name:
            raise RulekitError(
                "this name has an unknown {...}", "for a file for each case, use {id}, {name} or {row}", str(path)
            )
        self._reads = (*self._reads, *(table.origins if table else ()))
        if not is_pattern:
            check_writable(path, self._reads)
        chosen = None if table is None else Chosen(Among(self._answerer, table), asked.where, asked.id)
        if chosen and is_pattern:
            paths = self._write_each(path, chosen)
        else:
            paths, sheets = [Path(path)], self._all_sheets(chosen) if chosen and asked.cases else [self._board(chosen)]
            write_bytes(path, _printer(path, self._in_pdfs)(Document(self._title, sheets)), self._reads)
        if self._in_pdfs:
            _note_boxes(self._in_pdfs)
        return paths

    def _origin(self, chosen: Chosen | None) -> str:
        table = f", on {chosen.among.name}" if chosen and chosen.among.name else ""
        return f"{self._date}. By the rules in {self._file}{table}."

    def _board(self, chosen: Chosen | None) -> Sheet:
        from rulekit.analysis.reports.cohort import standing_of
        from rulekit.analysis.reports.fit import fits_of
        from rulekit.render.reports.board import OnTable, board_blocks

        asked, on_table = self._asked, None
        if chosen:
            on_table = OnTable(
                chosen, standing_of(chosen, asked.by, asked.passing, asked.about), fits_of(chosen, asked.by)
            )
        comment = " ".join(line for line in opening_comment(self._source) if line.removesuffix(".") != self._title)
        opening: list[Block] = [Heading(self._title, 1), Paragraph(f"{self._origin(chosen)} {comment}".strip(), "soft")]
        blocks = board_blocks(self._source, self._answerer.engine, self._domain, on_table, asked.about)
        return Sheet(self._title, [*opening, *blocks])

    def _sheets(self, chosen: Chosen, level: int) -> Iterator[Sheet]:
        """They are worked out as they are read, so that only one is held at a time."""
        asked, among, count = self._asked, chosen.among, len(chosen.rows)
        # A sheet's figures must not depend on which others were asked for.
        explainer = CaseExplainer(self._answerer, self._domain, self._source, among, asked.about, len(among.table))
        for at, row in enumerate(chosen.rows.tolist()):
            if asked.progress:
                asked.progress(f"case {at + 1:,} of {count:,}", at / count)
            explained, name = explainer.explain(among.row(row), asked.goal, asked.may_change, row), chosen.label(at)
            title = self._title + "." * self._title[-1:].isalnum()
            opening: list[Block] = [Heading(name, level), Paragraph(f"{title} {self._origin(chosen)}", "soft")]
            yield Sheet(name, [*opening, *sheet_blocks(explained)])

    def _all_sheets(self, chosen: Chosen) -> Iterator[Sheet]:
        if len(chosen.rows) > MOST_CASES:
            problem = f"one file holds {MOST_CASES:,} cases at most, and these are {len(chosen.rows):,}"
            hint = "choose some with --where, or write a file for each with {id} in the name"
            raise RulekitError(problem, hint, chosen.among.table.name)
        main, *others = leading_outputs(chosen.spec, self._asked.about)
        outputs = [main, measured_output(main, self._answerer.engine), *(own for own in others if not own.member)]
        where = f" where {chosen.where}" if chosen.where else ""
        subtitle = f"{counted(len(chosen.rows), 'case')}{where}. {self._origin(chosen)}"
        index = index_table(chosen, list({output.name: output for output in outputs}.values()))
        yield Sheet(self._title, [Heading(self._title, 1), Paragraph(subtitle, "soft"), index])
        yield from self._sheets(chosen, 2)

    def _write_each(self, pattern: PathLike, chosen: Chosen) -> list[Path]:
        # All the cases are named, so that nobody's file is replaced by a namesake's when `where` chooses others.
        rows = np.flatnonzero(chosen.among.is_case).tolist()
        cases = [{"id": chosen.id_of(row), "name": chosen.finder.name_of(row), "row": str(row + 1)} for row in rows]
        path_of = dict(zip(rows, file_names(pattern, cases), strict=True))
        paths, printer = [path_of[row] for row in chosen.rows.tolist()], _printer(pattern, self._in_pdfs)

        def write(path: Path, sheet: Sheet) -> None:
            with reporting("write", path):
                path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(path, printer(Document(f"{sheet.name}: {self._title}", [sheet])), self._reads)

        # Setting a PDF leaves Python free, so the next sheets are worked out meanwhile.
        with ThreadPoolExecutor(threads := thread_count()) as pool:
            waiting: deque[Future[None]] = deque()
            for path, sheet in zip(paths, self._sheets(chosen, 1), strict=True):
                waiting.append(pool.submit(write, path, sheet))
                while len(waiting) > (threads if path is not paths[-1] else 0):
                    waiting.popleft().result()
        return paths
