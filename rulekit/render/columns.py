"""Tables as text with aligned columns."""

from collections.abc import Sequence

from rulekit.diagnostics import display_width


def grid(rows: Sequence[Sequence[str]], align: str, indent: str = "  ") -> list[str]:
    """`align` has < or > for each column. Columns that are empty throughout take no room."""
    cells = [[" ".join(cell.split()) if "\n" in cell else cell for cell in row] for row in rows]
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = (
            (cell, " " * (width - display_width(cell)), side)
            for cell, width, side in zip(row, widths, align, strict=False)
            if width
        )
        lines.append(
            (indent + "  ".join(cell + pad if side == "<" else pad + cell for cell, pad, side in padded)).rstrip()
        )
    return lines
