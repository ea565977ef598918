"""Breaks a long SQL expression into lines, at its loosest joints first."""

import re
from typing import NamedTuple, TypeAlias

from rulekit.scalar.printing.code import LONGEST_LINE

INDENT = " " * 4
_TOKEN = re.compile(r"""(?:'[^']*')+|(?:"[^"]*")+|\w+| [-+*/<=>]=? |, |.""", re.DOTALL)
_CLOSERS = {"(": ")", "CASE": "END"}
#: From the loosest. A line starts with one, except that it ends with a comma.
_JOINTS = (
    *(("WHEN", "ELSE"), ("THEN",), (", ",), ("OR",), ("AND",)),
    *((" < ", " <= ", " > ", " >= "), (" + ", " - "), (" * ", " / ")),
)


class _Group(NamedTuple):
    opener: str
    parts: list["_Part"]


_Part: TypeAlias = str | _Group


def _parsed(text: str) -> list[_Part]:
    open_groups = [_Group("", [])]
    for token in _TOKEN.findall(text):
        if token in _CLOSERS:
            open_groups[-1].parts.append(group := _Group(token, []))
            open_groups.append(group)
        elif token in _CLOSERS.values():
            open_groups.pop()
        else:
            open_groups[-1].parts.append(token)
    return open_groups[0].parts


def _flat(parts: list[_Part]) -> str:
    return "".join(
        part if isinstance(part, str) else part.opener + _flat(part.parts) + _CLOSERS[part.opener] for part in parts
    )


def _split(parts: list[_Part], joints: tuple[str, ...]) -> list[list[_Part]]:
    pieces: list[list[_Part]] = [[]]
    for part in parts:
        if part in joints:
            pieces[-1] += [","] * (part == ", ")
            pieces.append([] if part == ", " else [part])
        else:
            pieces[-1].append(part)
    return [piece for piece in pieces if any(part != " " for part in piece)]


def _lines(parts: list[_Part], indent: str) -> list[str]:
    flat = indent + _flat(parts).strip()
    is_table = any(isinstance(part, _Group) and part.parts.count("WHEN") > 2 for part in parts)
    if len(flat) <= LONGEST_LINE and not is_table and parts.count("WHEN") < 2:
        return [flat]
    for joints in _JOINTS:
        first, *others = _split(parts, joints)
        if not others:
            continue
        lines, is_branch = _lines(first, indent), joints == _JOINTS[0]
        further = indent + INDENT * (not is_branch and first[0] in ("WHEN", "THEN", "ELSE", "AND", "OR"))
        may_share = not is_branch and len(lines) == 1
        for piece in others:
            new = _lines(piece, further)
            if may_share and len(new) == 1 and len(joined := f"{lines[-1]} {new[0].lstrip()}") <= LONGEST_LINE:
                lines[-1] = joined
            else:
                lines += new
            may_share = not is_branch and len(new) == 1
        return lines
    groups = [
        (len(_flat([part])), at, part) for at, part in enumerate(parts) if isinstance(part, _Group) and part.parts
    ]
    if not groups:
        return [flat]
    _, at, group = max(groups)
    return [
        indent + _flat(parts[:at]).lstrip() + group.opener,
        *_lines(group.parts, indent + INDENT),
        indent + _CLOSERS[group.opener] + _flat(parts[at + 1 :]).rstrip(),
    ]


def laid_out(text: str, indent: str) -> str:
    return "\n".join(_lines(_parsed(text), indent))
