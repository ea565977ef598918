"""Tables as Markdown or LaTeX, to paste into a paper. Every sign that either would act on is escaped."""

import re
from collections.abc import Iterable, Sequence

from rulekit.diagnostics import display_width, printable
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
#: In points: a line of LaTeX's article, and the space beside each column. In a wider table, long columns are wrapped.
_LINE, _GAP = 345, 12
#: A column is widened for a word of up to so many points. A longer one may be broken.
_LONGEST_WORD = 125
#: No character of small type is much wider than its group's points. Other capitals take 7.3, and the rest 5.2.
_POINTS = (
    dict.fromkeys(" fijlrstI.,:;!'()[]|-", 3.7)
    | dict.fromkeys("abcdeghknopquvxyz0123456789", 4.9)
    | dict.fromkeys("mw%&#@+=<>", 7.7)
    | dict.fromkeys("MW…", 9.6)
)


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


def _points(text: str) -> float:
    return sum(_POINTS.get(sign, 7.3 if sign.isupper() else 5.2 * display_width(sign)) for sign in text)


def _widths(table: Table) -> list[float | None]:
    """In points, or None for a column that is not wrapped. Each has room for its longest word, if the line has."""
    columns = [list(map(_one_line, column)) for column in zip(table.headings, *table.rows, strict=True)]
    most = [max(map(_points, column)) for column in columns]
    room = _LINE - _GAP * len(columns)
    if sum(most) <= room:
        return [None] * len(columns)
    words = [max((_points(word) for cell in column for word in cell.split()), default=0.0) for column in columns]
    cap = next((cap for cap in range(_LONGEST_WORD, 0, -1) if sum(min(own, cap) for own in words) <= room), 1)
    least = [min(own, cap) for own in words]
    share = (room - sum(least)) / (sum(most) - sum(least))
    return [None if low == high else low + share * (high - low) for low, high in zip(least, most, strict=True)]


def _cell(text: str, width: float | None) -> str:
    """A narrow column cannot be justified, and a word that is too long for it may be broken anywhere."""
    if width is None:
        return _in_latex(text)
    words = _one_line(text).split()
    pieces = (map(_in_latex, word if _points(word) > width else [word]) for word in words)
    return r"\raggedright " + " ".join(map(r"\allowbreak{}".join, pieces))


def _row(cells: Sequence[str], widths: Sequence[float | None]) -> str:
    end = r" \\" if widths[-1] is None else r" \tabularnewline"  # \raggedright takes the usual end for itself
    return " & ".join(map(_cell, cells, widths)) + end


def _floats(table: Table) -> Iterable[str]:
    widths = _widths(table)
    columns = "".join(
        "lr"[side == ">"] if width is None else f"p{{{width / _LINE:.3f}\\linewidth}}"
        for width, side in zip(widths, table.align, strict=True)
    )
    parts, lines = [list[str]()], 0
    for row in table.rows:
        height = max(1 + int(_points(cell) // width) if width else 1 for cell, width in zip(row, widths, strict=True))
        if (lines := lines + height) > _LINES_ON_A_PAGE and parts[-1]:
            parts, lines = [*parts, []], height
        parts[-1].append(_row(row, widths))
    for at, rows in enumerate(parts):
        caption = _in_latex(table.caption) + " (continued)" * bool(at)
        opening = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{caption}}}",
            rf"\begin{{tabular}}{{{columns}}}",
        ]
        heading = [r"\hline", _row(table.headings, widths), r"\hline"]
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
