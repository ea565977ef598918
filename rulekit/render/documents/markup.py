"""Tables as Markdown or LaTeX, to paste into a paper. Every sign that either would act on is escaped."""

import re
from collections.abc import Iterable

from rulekit.diagnostics import printable
from rulekit.render.documents.blocks import Table

_IN_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\texttt{\char18}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's \\, these would be taken for its options
)
#: A float cannot run over a page, so a longer table is set in parts of about so many lines.
_LINES_ON_A_PAGE = 36
#: LaTeX holds only so many floats back for a later page.
_MOST_WAITING = 8
#: A line of a paper holds about so many characters of a table. In a wider one, the long columns are wrapped.
_CHARACTERS, _SHORT = 70, 14


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _in_markdown(text: str) -> str:
    """An underscore inside a word, and a sign between spaces, mean nothing to Markdown, and read better bare."""
    escaped = re.sub(r"[\\`\[\]|&~$]|(?<![^\W_])_|_(?![^\W_])|(?<! )\*|\*(?! )", r"\\\g<0>", _one_line(text))
    return re.sub(r"<(?![ =])", "&lt;", escaped)


def markdown_of(tables: Iterable[Table]) -> str:
    parts = []
    for table in tables:
        rule = ["---:" if side == ">" else "---" for side in table.align]
        heading, *rows = ([_in_markdown(cell) for cell in row] for row in (table.headings, *table.rows))
        lines = (f"| {' | '.join(row)} |" for row in (heading, rule, *rows))
        parts.append(f"**{_in_markdown(table.caption)}**\n\n" + "\n".join(lines))
    return "\n\n".join(parts) + "\n"


def _in_latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", _one_line(text).translate(_IN_LATEX))


def _floats(table: Table) -> Iterable[str]:
    lengths = [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]
    long = sum(length for length in lengths if length > _SHORT)
    room = max(_CHARACTERS - sum(length + 2 for length in lengths if length <= _SHORT), _SHORT)
    shrink = min(1.0, room / (long or 1))
    columns = "".join(
        f"p{{{0.88 * length * shrink / _CHARACTERS:.2f}\\linewidth}}"
        if length > _SHORT and shrink < 1
        else "lr"[side == ">"]
        for length, side in zip(lengths, table.align, strict=True)
    )
    parts, lines = [list[str]()], 0.0
    for row in table.rows:
        height = max(
            1 + len(cell) // max(length * shrink, _SHORT + 1) for cell, length in zip(row, lengths, strict=True)
        )
        if (lines := lines + height) > _LINES_ON_A_PAGE and parts[-1]:
            parts, lines = [*parts, []], height
        parts[-1].append(" & ".join(map(_in_latex, row)) + r" \\")
    for at, rows in enumerate(parts):
        caption = _in_latex(table.caption) + " (continued)" * bool(at)
        opening = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{columns}}}",
        ]
        heading = [r"\hline", " & ".join(map(_in_latex, table.headings)) + r" \\", r"\hline"]
        yield "\n".join(
            [
                *opening,
                *heading,
                *rows,
                r"\hline",
                r"\end{tabular}",
                r"\end{table}",
                *[r"\clearpage"] * ((at + 1) % _MOST_WAITING == 0),
            ]
        )


def latex_of(tables: Iterable[Table]) -> str:
    """It needs no package."""
    opening = "% Tables to \\input into a paper. Names in other scripts than Latin need XeLaTeX or LuaLaTeX."
    return "\n\n".join([opening, *(text for table in tables for text in _floats(table))]) + "\n"
