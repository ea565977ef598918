"""What diagrams, plots and documents share: their colours, their size on paper, and how text is wrapped to fit."""

import re
from collections.abc import Iterator

from rulekit.diagnostics import RulekitError, display_width

INK, SOFT, FAINT, PAPER, ACCENT = "#1b1f24", "#5b6470", "#d5d9de", "#f3f5f7", "#1f4e79"
POINTS_AN_INCH = 72
_POINTS_IN = {"cm": POINTS_AN_INCH / 2.54, "mm": POINTS_AN_INCH / 25.4, "in": POINTS_AN_INCH, "pt": 1.0}
#: The text of an A4 or a Letter page, and the least that can be read in print. All in points.
USUAL_WIDTH, _USUAL_HEIGHT, SMALLEST_PRINT = 16 * _POINTS_IN["cm"], 23 * _POINTS_IN["cm"], 7.0
#: From a narrow column of a journal to a poster, in centimetres.
_NARROWEST, _WIDEST = 7, 100
#: A PNG has the resolution of print, unless that would take more pixels than this.
_BEST_DOTS, _MOST_PIXELS, _LONGEST_SIDE = 300, 25_000_000, 30_000
#: Only a longer word, which no line could hold, is ever broken.
LONGEST_WORD = 48
#: A value stays on the line of its equals sign.
_WORD = re.compile(r"= \S+|\S+")


def points_of(width: str | float | None) -> float:
    """A width such as "16cm" or "6in". A bare number is centimetres."""
    if width is None:
        return USUAL_WIDTH
    found = re.fullmatch(r"(\d+[.,]?\d*) *(cm|mm|in|pt)?", str(width).strip().lower())
    points = float(found[1].replace(",", ".")) * _POINTS_IN[found[2] or "cm"] if found else 0.0
    if not _NARROWEST <= round(points / _POINTS_IN["cm"], 6) <= _WIDEST:
        hint = f"give {_NARROWEST}cm to {_WIDEST}cm, as in 16cm, 85mm, 6.5in or 400pt"
        raise RulekitError(f'the width cannot be "{width}"', hint)
    return points


def svg_element(content: bytes) -> str:
    """An SVG file without its opening declarations, for use inside a page."""
    text = content.decode()
    return text[text.index("<svg") :]


def height_for(width: float) -> float:
    """The most that a picture of this width should take."""
    return _USUAL_HEIGHT * max(1.0, width / USUAL_WIDTH)


def dots_an_inch(width: float, height: float) -> int:
    by_area = POINTS_AN_INCH * (_MOST_PIXELS / (width * height)) ** 0.5
    return max(1, int(min(_BEST_DOTS, by_area, POINTS_AN_INCH * _LONGEST_SIDE / max(width, height))))


def _pieces(word: str, width: int) -> Iterator[str]:
    """Chinese and Japanese have no spaces, and may be broken anywhere."""
    if display_width(word) <= (max(width, LONGEST_WORD) if display_width(word) == len(word) else width):
        yield word
        return
    piece = ""
    for sign in word:
        if display_width(piece + sign) > width and piece:
            yield piece
            piece = ""
        piece += sign
    yield piece


def wrapped(text: str, width: int, most_lines: int | None = None) -> list[str]:
    """Lines of about `width` characters, broken between words. What `most_lines` leaves out becomes "…"."""
    lines: list[str] = []
    for piece in (piece for word in _WORD.findall(text) for piece in _pieces(word, width)):
        if lines and display_width(lines[-1]) + 1 + display_width(piece) <= width:
            lines[-1] += " " + piece
        elif len(lines) == most_lines:
            return [*lines[:-1], lines[-1] + " …"]
        else:
            lines.append(piece)
    return lines or [""]
