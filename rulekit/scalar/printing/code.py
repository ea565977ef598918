"""What Python and C share: the helper functions that a program needs, and its long lines."""

import re
from pathlib import Path

#: As in the project's own code.
LONGEST_LINE = 120


def helpers_for(calls: set[str], file: str) -> list[str]:
    """Those in a file beside this one that are called, or that those call, in its order."""
    blocks = Path(__file__).with_name(file).read_text(encoding="utf-8").strip().split("\n\n\n")
    named = {re.findall(r"^(?:def|static \w+) (\w+)", block, re.MULTILINE)[0]: block for block in blocks}
    needed = set(calls)
    for name, block in reversed(named.items()):  # each calls only those above it
        needed |= set(re.findall(r"(\w+)\(", block)) if name in needed else set()
    return [block for name, block in named.items() if name in needed]


def folded(text: str, indent: str) -> list[str]:
    """Lines that are broken after a comma or before a sign, and never inside a string."""
    lines = [""]
    for piece in re.findall(
        r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^"'])+?(?:, |(?= (?:[-+*]|and|or|&&|\|\|) )|$)""", text
    ):
        if lines[-1] and len(indent) + len(lines[-1]) + len(piece) > LONGEST_LINE:
            lines.append("")
        lines[-1] += piece
    return [indent + line.strip() for line in lines]
