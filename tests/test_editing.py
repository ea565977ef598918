"""What an editor is told of a text: names and their uses, completion, fixes and renaming."""

import random
from contextlib import suppress

import pandas as pd
import pytest
from helpers import RULE_FILES, RULEBASES

import rulekit
from rulekit.diagnostics import Source
from rulekit.editing.completion import completions
from rulekit.editing.edits import edited
from rulekit.editing.fixes import fix_for
from rulekit.editing.hover import hover
from rulekit.editing.layout import colours, formatting
from rulekit.editing.outline import outline
from rulekit.editing.rename.planning import RenameError, rename
from rulekit.editing.revision import Revision
from rulekit.editing.symbols import symbols_of
from rulekit.language.tokens import lines_of
from rulekit.learn.history.additions import added_rules, rule_mark
from rulekit.learn.history.lines import lines_item, rows_by_line
from rulekit.learn.history.written import written_numbers, written_record
from rulekit.names import key

BUNDLED = sorted(RULEBASES.glob("*.rules"))
HEAD = """constant limit = 100
constant points[1 to 2] = 10, 20
input mark between 0 and limit
    low  = 0
    high = 100
input "other mark" like mark
input hw[1 to 2] from "HW {}" between 0 and points
input home one of rent, "very"
output grade one of F < A
output bonus
    none = 0
    some = 5
"""
MODELS = """model boundaries using tree
    if mark is high and "other mark" is low then grade is A  # mark
    if hw[1] + "hw[2]" > limit - 90 then grade is A because "mark"
    otherwise grade is F
model extras using fuzzy
    table bonus
        | mark \\ home | rent | "very" |
        | low         | none |        |
        | high        | some |        |
require bonus rises with MARK
expect grade is A when mark = high, other_mark = 0, hw = 0, home = rent
"""
TEXT = HEAD + MODELS


def rules_of(text):
    revision = Revision(text, "test.rules")
    assert revision.mistakes == []
    return revision.rules


def renamed(text, at, new):
    """`at` is the text at the cursor."""
    return edited(text, rename(text, text.index(at), new).edits)


def uses(text, at):
    symbols = symbols_of(text)
    found = symbols.uses_of(symbols.use_at(text.index(at)).symbol)
    return [(symbols.source.line_of(use.span), text[slice(*use.span)]) for use in found]


def test_uses_follow_meaning_and_not_spelling():
    marks = [(3, "mark"), (6, "mark"), (14, "mark"), (19, "mark"), (22, "MARK"), (23, "mark")]
    assert uses(TEXT, "mark between") == marks
    assert uses(TEXT, "low  =") == [(4, "low"), (14, "low"), (20, "low")]
    assert uses(TEXT, "hw[1 to") == [(7, "hw"), (15, "hw"), (15, '"hw[2]"'), (23, "hw")]
    assert uses(TEXT, '"very"') == [(8, '"very"'), (19, '"very"')]


def test_names_are_known_on_and_under_lines_that_do_not_parse():
    text = "input mark between 0\n    low = 0\noutput y\nmodel m using fuzzy\n    if mark is low then\n"
    assert uses(text, "mark is") == [(1, "mark"), (5, "mark")]
    assert uses(text, "low then") == [(2, "low"), (5, "low")]


@pytest.mark.parametrize("path", RULE_FILES, ids=lambda path: path.name)
def test_every_use_of_a_variable_is_found(path):
    """Judged by the tokens alone, where no keyword, term, model or function shares the name."""
    text = path.read_text(encoding="utf-8")
    symbols = symbols_of(text)
    starts = {use.span[0] for use in symbols.uses}
    variables = {key(symbol.name) for symbol in symbols.declared if symbol.role != "model"}
    names = {span[0] for span, colour in colours(text, (0, len(text))) if colour == "variable"}
    tokens = [token for line in lines_of(text) for token in line.tokens if token.span[0] in names]
    assert [token for token in tokens if key(token) in variables and token.span[0] not in starts] == []


TREE, FUZZY = "model m using tree\n    ", "model m using fuzzy\n    "
TABLE = FUZZY + "table bonus\n| mark \\ home | "


@pytest.mark.parametrize(
    ("typed", "wanted", "unwanted"),
    [
        ("inp", {"input", "learn with"}, {"mark", "then"}),
        (TREE + "if ", {"mark", '"other mark"', "limit", "mean", "not"}, {"low", "then"}),
        (TREE + "if mark ", {"is"}, {"mark", "if"}),
        (TREE + "if mark is ", {"low", "high", "very", "one of"}, {"rent", "mark", "at least", "least"}),
        (TREE + 'if "other mark" is not very l', {"low"}, {"rent"}),
        (TREE + "if home is one of rent, ", {'"very"'}, {"low"}),
        (TREE + 'if home is "v', {'"very"'}, {"very"}),
        (TREE + "if mark is low\n    then grade is ", {"F", "A"}, {"low", "at least"}),
        (TREE + "if mark is low then grade is {F: 0.2,\n", {"A"}, {"low"}),
        (TREE + "if mark is low then grade is {F: ", {"limit"}, {"A", "mark"}),
        (TREE + "if mark is is low and home is ", {"rent"}, {"low"}),
        (TREE + "if near {", {"mark"}, {"low"}),
        (TREE + "start grade at {", {"F"}, {"mark"}),
        (TREE + "learn with ", {"cart"}, {"anfis"}),
        (TREE + "learn with cart(", {"min_leaf"}, {"cart"}),
        (TABLE, {"rent"}, {"low"}),
        (TABLE + "rent |\n| ", {"low"}, {"rent"}),
        (TABLE + "rent |\n| low | ", {"some"}, {"low"}),
        ("model m using ", {"tree", "belief"}, {"mark"}),
        ("model m using fuzzy(conjunction = ", {"product"}, {"centroid"}),
        ("require grade is ", {"A", "at least"}, {"low"}),
        ("require grade.", {"A"}, {"mark"}),
        ("expect bonus = 1 when home = ", {"rent"}, {"low"}),
        ("input x like ", {"mark"}, {"limit"}),
        ("input x one of a, b default ", {"a", "b"}, {"low"}),
        ("input x\n    low = ", {"triangle"}, {"mark"}),
        ("input ", set(), {"mark"}),
        (TREE + "if mark is low  # mark is ", set(), {"low", "then"}),
        (TREE + 'otherwise grade is F because "mark is ', set(), {"low", "mark"}),
    ],
)
def test_completion_offers_what_fits(typed, wanted, unwanted):
    offered = {item.insert for item in completions(HEAD + typed + "\n" + MODELS, len(HEAD + typed))}
    assert wanted <= offered
    assert not unwanted & offered


def test_a_completion_replaces_the_word_in_hand_with_its_quotes():
    text = TEXT + 'require "oth" > 0'
    item = next(item for item in completions(text, text.rindex('"')) if item.label == "other mark")
    assert text[: item.start] + item.insert + text[item.end :] == TEXT + 'require "other mark" > 0'


def test_hover_says_what_the_declaration_does_not():
    assert hover(TEXT, TEXT.index("other_mark")).remarks == [
        'It reads the column "other mark".',
        "Its terms are low and high.",
    ]
    assert hover(TEXT, TEXT.index("grade is")).remarks == ["It is answered by the model boundaries."]
    assert hover(TEXT, TEXT.index("points\n")).remarks == ["It is 10 and 20."]
    assert hover(TEXT, TEXT.index("high and")).declaration == "high = 100"
    assert hover(TEXT, TEXT.index("# mark") + 3) is None


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("if mark is", "if makr is"),
        ("is high and", "is hihg and"),
        ('and "other mark"', "and other_makr"),
        ('| rent | "very"', "| rent | vrey"),
        ("< points[1]", "< ponits[1]"),
        ("otherwise", "otherwize"),
        ("low then", "low thne"),
        ("using tree", "using tre"),
        ("and limit", "and limt"),
        ("and -limit", "and -limt"),
        ("as hours", "as huors"),
        ("ramp(", "rmap("),
        ("with cart", "with crat"),
        ("(min_leaf", "(min_laef"),
        ("= product", "= prodcut"),
        ("home = rent", "home = rnet"),
    ],
)
def test_each_did_you_mean_has_a_fix(right, wrong):
    sound = TEXT.replace("using fuzzy", "using fuzzy(conjunction = product)")
    sound = sound.replace("|        |\nrequire", "| some   |\nrequire")
    sound = sound.replace("    otherwise", "    learn with cart(min_leaf = 3)\n    otherwise")
    sound += "input late between -200 and -limit as hours\n    long = ramp(-150, -120)\nrequire bonus < points[1]\n"
    text = sound.replace(right, wrong, 1)
    (mistake,) = Revision(text, "test.rules").mistakes
    assert edited(text, [fix_for(Source(text), mistake)]) == sound


def table_for(path):
    if path.stem == "syllabus":
        return rulekit.join(path.with_suffix(".csv"), path.with_suffix(".gradescope.csv"), on="SIS User ID=SID")
    return path.with_suffix(".csv")


def answers(text, table):
    """Without the headings and the notes, which hold names."""
    frame = rules_of(text).predict(table).drop(columns="note", errors="ignore")
    return frame.set_axis(range(frame.shape[1]), axis=1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_renaming_every_name_changes_no_answer_and_no_column(path):
    text = first = path.read_text(encoding="utf-8")
    refused = []
    for at, symbol in enumerate(symbols_of(first).declared):
        new = f"𠮷é{at}" + " x" * (symbol.is_variable and not symbol.is_list and at % 2)
        try:
            text = edited(text, rename(text, symbols_of(text).declared[at].span[0], new).edits)
        except RenameError:
            refused.append(symbol)
        else:
            assert symbols_of(text).declared[at].name == new
    assert all(symbol.is_list and symbol.is_variable and not symbol.node.column for symbol in refused)
    assert rules_of(text).headings == rules_of(first).headings
    pd.testing.assert_frame_equal(answers(text, table_for(path)), answers(first, table_for(path)))


def test_a_rename_keeps_the_column_and_leaves_comments_and_reasons():
    text = renamed(TEXT, "mark between", "exam")
    assert 'input exam from "mark" between' in text
    assert "like exam" in text and "| exam \\ home" in text and "rises with exam" in text and "when exam =" in text
    assert "# mark" in text and 'because "mark"' in text
    assert "input Mark between" in renamed(TEXT, "mark between", "Mark")
    assert 'output letter from "grade" one of' in renamed(TEXT, "grade one", "letter")
    assert 'if work[1] + "work[2]" >' in renamed(TEXT, "hw[1 to", "work")


@pytest.mark.parametrize(("new", "written"), [("if", '"if"'), ("weight", "weight"), ('"a b"', '"a b"'), ("1", '"1"')])
def test_a_new_name_gets_quotes_where_it_needs_them(new, written):
    assert f'input {written} from "mark"' in renamed(TEXT, "mark between", new)


CAPTURING = "input x\noutput y\nmodel m using formula\n    y = x * pi\n"


@pytest.mark.parametrize(
    ("text", "at", "new", "reason"),
    [
        (TEXT, "mark between", "Other_Mark", "taken by the input other mark"),
        (TEXT, "mark between", "limit", "taken by the constant"),
        (TEXT, "none =", "SOME", "taken by the term"),
        (TEXT, "mark between", " ", "blank"),
        (TEXT, "mark between", "hw[3]", "brackets"),
        (TEXT, "hw[1 to", "home work", "one word"),
        (TEXT, "limit =", "upper limit", "line 3 would have a mistake"),
        (TEXT, "bonus\n", "note", "holds notes"),
        (TEXT, "F <", "fail", "would change them"),
        (TEXT, "between", "x", "no variable"),
        (TEXT.replace(' from "HW {}"', ""), "hw[1 to", "work", "say which"),
        (TEXT.replace("input home", 'input home from "house"'), "mark between", "house", "column that home reads"),
        (TEXT + "require mark >\n", "mark between", "exam", "Mend that line"),
        (TEXT + "require exam > 0\n", "mark between", "exam", "mend those first"),
        (CAPTURING, "x\n", "pi", "change the meaning"),
    ],
)
def test_an_unsafe_rename_is_refused_with_its_reason(text, at, new, reason):
    with pytest.raises(RenameError, match=reason):
        renamed(text, at, new)


def test_a_mistake_elsewhere_does_not_stop_a_rename():
    faults = "require home is\nrequire bonsu > 0\n"
    assert renamed(TEXT + faults, "mark between", "exam") == renamed(TEXT, "mark between", "exam") + faults


def test_right_answers_that_name_a_renamed_term_still_count():
    table = pd.DataFrame({"mark": [0, 100], "other mark": 0, "HW 1": 0, "HW 2": 0, "home": "rent", "bonus": "some"})
    text = renamed(TEXT, "some =", "lots")
    assert 'output bonus reading "some" as lots' in text and "| lots |" in text
    assert rules_of(text).evaluate(table) == rules_of(TEXT).evaluate(table)


@pytest.mark.parametrize("at", ["low  =", "rent,"])
def test_an_inputs_term_is_not_renamed_at_the_cost_of_cells_that_name_it(at):
    cells = {"mark": ["low", "{low: 0.3, high: 0.7}", "50"], "home": ["rent", "rent", "{rent: 0.5}"]}
    table = pd.DataFrame(cells | {"other mark": "low", "HW 1": 0, "HW 2": 0})
    pd.testing.assert_frame_equal(answers(renamed(TEXT, at, "poor"), table), answers(TEXT, table))


def test_learning_still_knows_its_own_work_after_a_rename():
    start = rules_of(TEXT).spec
    tuned = TEXT.replace("high = 100", "high = 91")
    spec = rules_of(tuned).spec
    items = written_record(start, spec) | {"lines": lines_item(spec, {"boundaries": [7, 0, 7], "extras": [7, 9]})}
    items["extended"] = rule_mark(spec.models["boundaries"].rules[0])
    text = tuned + 'learned from "t.csv"(' + ", ".join(f'{k} = "{v}"' for k, v in items.items()) + ")\n"
    spec = rules_of(renamed(text, "mark between", "exam")).spec
    assert written_numbers(spec)["exam"] == [0, 100]
    assert list(rows_by_line(spec).values()) == [7, 0, 7, 7, 9]
    assert added_rules(spec) == {"boundaries": spec.models["boundaries"].rules[:1]}


def damaged(text, chance):
    """Cut short, or with a stretch missing, and the place where that was done."""
    cut = chance.randrange(len(text))
    return text[:cut] + chance.choice(["", text[cut + chance.randrange(1, 30) :]]), cut


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_no_question_fails_on_a_half_typed_text(path):
    chance, whole = random.Random(0), path.read_text(encoding="utf-8")
    for text, cut in (damaged(whole, chance) for _ in range(15)):
        symbols = symbols_of(text)
        assert all(item.start <= cut <= item.end for item in completions(text, cut))
        assert all(e.span[0] <= e.name_span[0] <= e.name_span[1] <= e.span[1] for e in outline(text))
        formatting(text)
        for mistake in symbols.built.mistakes:
            assert (fix_for(symbols.source, mistake) is not None) == ("did you mean" in mistake.hint)
        for use in chance.sample(symbols.uses, min(2, len(symbols.uses))):
            assert hover(text, use.span[0]).span == use.span
            with suppress(RenameError):
                rename(text, use.span[0], "fresh")
