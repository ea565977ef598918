"""Says in plain words why a statement does not parse."""

import unicodedata

from rulekit.diagnostics import did_you_mean
from rulekit.language.dates import bare_dates, date_hint
from rulekit.language.syntax import MODIFIERS, Word
from rulekit.language.transform import MistakeError
from rulekit.names import brief, closest, listing

STATEMENT_WORDS = (
    *("input", "output", "model", "if", "otherwise", "table", "tree", "prior", "start", "attribute"),
    *("predict", "learn", "learned", "require", "expect", "skip", "constant", "rulekit"),
)
_OPERATORS = {"+", "-", "*", "/", "^", "<", "<=", ">", ">=", "!=", ".", "(", "\\"}
_DESCRIPTIONS = {"NAME": "a name", "NUMBER": "a number", "STRING": "text in double quotes", "$END": "the line's end"}
_STRAY_HINTS = {
    "'": "text goes in double quotes",
    "‘": "text goes in double quotes",
    "%": "write the number alone",
    ";": "write one statement a line, and a comma between values",
    "&": 'write "and", or put the name in double quotes',
    "[": "a list's members follow its name with no space, as in hw[1 to 12]; anything else takes round brackets",
}
#: How what follows each of these keywords is written.
_FORMS = {
    "gets": 'points are plain numbers, as in "status gets {bad: +25}" or "limit gets -250"',
    "start": 'write "start status at {bad: -30}", or for a number "start limit at 1000"',
    "prior": 'write "prior status is {good: 0.8, bad: 0.2}"',
    "costs": 'write "costs {bad: 4}" on the line that declares the output',
}

#: Which token to read as which keyword, so that parsing can go on.
Repair = tuple[int, str]


def explain(tokens: list[Word], at: int, acceptable: set[str]) -> tuple[MistakeError, Repair | None]:
    """`at` is the token that cannot stand where it does; past the end, the statement stops short."""
    token = tokens[at] if at < len(tokens) else None
    previous = tokens[at - 1] if at else None
    for date in bare_dates(tokens) if token is not None and previous is not None else ():
        # What follows a date may be its time.
        if date.span[0] <= tokens[at].span[0] < date.span[1] or date.span[1] == tokens[at - 1].span[1]:
            return date.mistake(), None
    if token is not None and token.type == "STRAY":
        return _stray(token, previous), None
    if repair := _misspelt_keyword(tokens, at, acceptable):
        typed = tokens[repair[0]]
        return MistakeError(typed.span, f'"{typed}" is not a keyword', did_you_mean(repair[1])), repair
    if mistake := _needs_quotes(tokens, at, acceptable):
        return mistake, None
    if token is None:
        return _stops_short(tokens, acceptable), None
    if at == 1 and tokens[0].lower() == "constant":
        return MistakeError(token.span, "a constant needs a name here", "as in: constant penalty = 0.1"), None
    if previous is None or (at == 1 and previous.type == "NAME" and token.type != "NUMBER" and "=" not in tokens):
        first = tokens[0]
        hint = 'a line starts with a word such as input, output, model or if, or reads "name = ..."'
        if first.lower() in ("costs", "typical", "start"):
            hint = _FORMS.get(first.lower(), "put it on the line that declares the input")
        elif token.lower() == "gets":
            hint = f'points that every case gets are its start: "start {first} at ..."'
        return MistakeError(first.span, f'a statement cannot start with "{first}"', hint), None
    hint = ""
    if _has_decimal_comma(tokens, at):
        hint = "decimals take a point, as in 0.5"
    elif form := _form_in_hand(tokens[:at]):
        hint = form
    elif token.type == "NAME" and previous.type == "NAME":
        hint = f'a name with spaces goes in double quotes: "{previous} {token}"'
    elif token.type == "STRING":
        hint = date_hint(token[1:-1])
    elif token in (">", ">=", "<=") and any(earlier.type == "OF" for earlier in tokens[:at]) and _declares(tokens):
        hint = 'list ordered classes lowest first, with "<", as in: one of F < D < C'
    elif token in ("<", "<=", ">", ">=") and any(t in ("<", "<=", ">", ">=") for t in tokens[max(0, at - 3) : at]):
        hint = 'write two comparisons, joined by "and"'
    return MistakeError(token.span, f'expected {_wanted(acceptable)}, but found "{token.strip(chr(34))}"', hint), None


def _form_in_hand(read: list[Word]) -> str:
    """How to write the part of a line that these tokens have begun."""
    for token in reversed(read):
        if token.type in ("BECAUSE", "WITH", "READING", "LABEL"):
            break
        if token.type.lower() in _FORMS or (len(read) == 1 and token.lower() == "start"):
            return _FORMS[token.lower()]
    return ""


def _declares(tokens: list[Word]) -> bool:
    return tokens[0].type in ("INPUT", "OUTPUT")


def _wanted(acceptable: set[str]) -> str:
    if "NAME" in acceptable:
        return "a name or a number" if "NUMBER" in acceptable else "a name"
    if "NUMBER" in acceptable:
        return "a number"
    shown = sorted(acceptable - _OPERATORS or acceptable, key=lambda text: (not text.islower(), text == "$END", text))
    return listing((_DESCRIPTIONS.get(text, f'"{text}"') for text in shown), "or")


def _stray(token: Word, previous: Word | None) -> MistakeError:
    if token[0] in '"“”„':
        return MistakeError(token.span, "this quote is never closed", 'add a " before the end of the line')
    if token[0].isalnum():
        return MistakeError(token.span, f'"{token}" is neither a number nor a name', "put a name in double quotes")
    shown = f'"{token}"' if token.isprintable() else f"the character {unicodedata.name(token[0], ascii(token[0]))}"
    hint = _STRAY_HINTS.get(token, "if it is part of a name, put the name in double quotes")
    if token == "%" and previous is not None and previous.type == "NUMBER":
        hint += f": {brief(float(previous) / 100, 12)} for a share of 1, or {previous} for a mark out of 100"
    return MistakeError(token.span, f"{shown} has no meaning here", hint)


def _misspelt_keyword(tokens: list[Word], at: int, acceptable: set[str]) -> Repair | None:
    """The culprit is the refused word, or the word before it if that was taken for a name."""
    if at == 1 and tokens[0].type == "NAME" and (len(tokens) == 1 or "=" not in tokens[1:3] or "from" in tokens):
        if tokens[0].lower() == "else":
            return 0, "otherwise"
        if near := closest(tokens[0], STATEMENT_WORDS, cutoff=0.5 if len(tokens[0]) < 4 else 0.7):
            return None if near[0] == tokens[0].lower() else (0, near[0])
    if at >= len(tokens) or tokens[at].type != "NAME":
        return None
    keywords = [text for text in acceptable if text.islower() and text != tokens[at].lower()]
    if near := closest(tokens[at], sorted(keywords), cutoff=0.5 if len(tokens[at]) < 3 else 0.7):
        return at, near[0]
    after_is = at > 1 and tokens[at - 2].type in ("IS", "NOT") and tokens[at - 1].type == "NAME"
    if after_is and tokens[0].type == "IF" and not any(t.type == "THEN" for t in tokens[:at]):
        near = closest(tokens[at - 1], MODIFIERS, cutoff=0.7)
        return (at - 1, near[0]) if near and near[0] != tokens[at - 1].lower() else None
    return None


def _needs_quotes(tokens: list[Word], at: int, acceptable: set[str]) -> MistakeError | None:
    for place in (at - 1, at - 2):
        if place < 0 or not tokens[place].isalpha() or tokens[place].type in ("NAME", "STRING"):
            continue
        keyword, following = tokens[place], tokens[place + 1].lower() if place + 1 < len(tokens) else ""
        defined = place == 0 and following == "="
        tested = keyword.lower() in MODIFIERS and following in ("", "then", "and", "or", "is", ")")
        if defined or tested:
            hint = f'to use it as a name, put it in quotes: "{keyword}"'
            return MistakeError(keyword.span, f'"{keyword}" is a keyword here', hint)
    if 0 < at < len(tokens) and tokens[at - 1].type in ("NAME", "NUMBER"):
        before, sign = tokens[at - 1], tokens[at]
        if sign in ("+", "-", "/", "*", ".") and before.span[1] == sign.span[0]:
            touching = at + 1 < len(tokens) and tokens[at + 1].span[0] == sign.span[1] and tokens[at + 1].isalnum()
            name = before + sign + (tokens[at + 1] if touching else "")
            span = (before.span[0], before.span[0] + len(name))
            return MistakeError(span, f"{name} cannot be read as a name", f'put it in quotes: "{name}"')
    return None


def _stops_short(tokens: list[Word], acceptable: set[str]) -> MistakeError:
    opened: list[Word] = []
    for token in tokens:
        if token in ("(", "{"):
            opened.append(token)
        elif token in (")", "}") and opened:
            opened.pop()
    if opened:
        closing = ")" if opened[-1] == "(" else "}"
        return MistakeError(opened[-1].span, f'this "{opened[-1]}" is never closed', f'add a "{closing}"')
    if len(tokens) == 1 and tokens[0].type == "NAME":
        return MistakeError(
            tokens[0].span, f'"{tokens[0]}" alone is not a statement', f"a term reads {tokens[0]} = ..."
        )
    end = tokens[-1].span[1]
    return MistakeError((end, end + 1), f"expected {_wanted(acceptable)}, but the line ends")


def _has_decimal_comma(tokens: list[Word], at: int) -> bool:
    for comma in range(max(1, at - 2), min(at + 1, len(tokens) - 1)):
        before, sign, after = tokens[comma - 1 : comma + 2]
        if sign == "," and before.type == after.type == "NUMBER" and before.span[1] + 1 == after.span[0]:
            return True
    return False
