"""Exported SQL gives the engine's answers in three databases, and an exported workbook does in LibreOffice."""

import csv
import re
import sqlite3
from itertools import product

import openpyxl
import pandas as pd
import pytest
from export_cases import HOSTILE, NAMES, assert_agrees, differences, rows_for, rule_base, text_of
from helpers import ROOT
from openpyxl.formula import Tokenizer
from table_runners import DATABASES, libreoffice, paste, recalculated, sheet_rows

import rulekit
from rulekit.names import PLAIN_NUMBER
from rulekit.scalar.printing import excel

COURSE = ROOT / "rulebases" / "course.rules"


def formulas(*lines, inputs="input x\ninput y\n"):
    """One output for each line, named y0, y1 and so on."""
    outputs = "".join(f"output y{at}\n" for at in range(len(lines)))
    return f"{inputs}{outputs}model m using formula\n" + "".join(f"y{at} = {own}\n" for at, own in enumerate(lines))


def chain(length):
    return formulas("x", *(f"y{at} / 2 + 1" for at in range(length - 1)), inputs="input x\n")


def pairs(*cells):
    return [{"x": x, "y": y} for x, y in product(cells, repeat=2)]


def categories(words):
    rules = "".join(f'if k is "{word}" then z is "{word}"\n' for word in words)
    listed = ", ".join(f'"{word}"' for word in words)
    return f"input k one of {listed}\noutput z one of {listed}\nmodel m using tree\n{rules}"


_WORDS = ["SORT(A1)", "A1:.A9", "a_x0041_", "1-2", "a*", "ab", "a?", "Ünï", "two words", "%", "{=1}", "long" * 80]
_CODES = ", ".join(f'"c{at}" as 1' for at in range(300))
_TESTS = "".join(f"if x < {at} then z = {at} + y\n" for at in range(100))
#: What strains a database or a spreadsheet, with rows for it.
STRAINS = {
    "errors": (
        formulas(
            *("x / y", "x ^ y", "0 ^ x", "(0 - 2) ^ x", "10 ^ x", "x ^ 0.5", "x ^ -3", "sqrt(x)", "log(x)", "asin(x)"),
            *("atan2(x, y)", "exp(0 - abs(x)) * exp(0 - abs(y))", "round(x / 3, 2)", "floor(x / 2)", "x * y * x"),
        ),
        pairs("0", "1", "-1", "2", "-3", "0.5", "400", "-400", ""),
    ),
    "underflow": (
        formulas(
            *("exp(0 - x)", "exp(0 - x) * exp(0 - y)", "exp(0 - x) * exp(0 - y) * exp(0 - x / 2)", "exp(0 - 2 * x)"),
            "1 / (1 + exp(x)) * (1 / (1 + exp(y)))",
            inputs="input x between 0 and 400\ninput y between 0 and 400\n",
        ),
        pairs("0", "250", "400"),
    ),
    "whole numbers": (
        formulas(
            *("x / y", "x / 2", "7 / y", "max(x, 1) / min(y, 3)", "degree(x > 1) / 2", "choose(x > 1, 0.1, 0.7) / 3"),
            *("choose(x > 1, 9000, 7) * choose(y > 1, 9000, 3) * 9000", "choose(x > 1, 2, 3) ^ -1", "2000000000 + x"),
            inputs="input x between 1 and 5 default 3\ninput y between 1 and 5 default 2\n",
        ),
        pairs("", "1", "2", "5"),
    ),
    "constant cohort": (
        formulas(
            *("5", "cohort_mean(y0)", "rank(y0)", "percentile(y0)", "cohort_sd(y0)", "cohort_median(y0)"),
            *("1 / 0", "cohort_max(y6)", "rank(y6)", "x + y"),
        ),
        pairs("1", "2"),
    ),
    "one row": (formulas("cohort_sd(x)", "cohort_mean(y)", "rank(y)", "percentile(x)"), [{"x": "1", "y": ""}]),
    "deep": (formulas("abs(1 - " * 40 + "x" + ")" * 40, "choose(x > 1, y, " * 30 + "2" + ")" * 30), pairs("0.3", "7")),
    "many branches": (f"input x\ninput y\noutput z\nmodel m using tree\n{_TESTS}", pairs("0", "50", "98.5", "99", "")),
    "long chain": (chain(190), [{"x": "5"}, {"x": ""}]),
    "many codes": (formulas("x", inputs=f"input x reading {_CODES}\n"), [{"x": "c0"}, {"x": "C299"}, {"x": "c300"}]),
    "odd words": (categories(_WORDS), [{"k": word} for word in (*_WORDS, "ÜNÏ", "Two_Words", "ac", "a")]),
}


#: These take seconds to plan or to load, so they get fewer rows.
LARGE = {"long chain", *(name for name in NAMES if name.startswith("sampled"))}


def case_of(name):
    return STRAINS.get(name) or (text_of(name), rows_for(text_of(name), 40, is_table=True))


def converted(text, path):
    """The remarks."""
    path.with_suffix(".rules").write_text(text, encoding="utf-8")
    return rulekit.convert(path.with_suffix(".rules"), path)


def query_of(text, folder):
    remarks = converted(text, folder / "model.sql")
    return (folder / "model.sql").read_text(encoding="utf-8"), remarks


def typed(cell):
    """As a spreadsheet would hold it. SQLite, too, reads a float to 15 digits."""
    return float(f"{float(cell):.15g}") if PLAIN_NUMBER.fullmatch(cell) and cell != "1e999" else cell or None


def with_numeric_columns(text, rows):
    """A column that is mostly numbers loses its other cells."""
    spec, rows = rule_base(text).spec, [{name: typed(cell) for name, cell in row.items()} for row in rows]
    for name in rows[0]:
        is_numeric = 2 * sum(isinstance(row[name], float) for row in rows) > len(rows) and name not in spec.free_text
        for row in (row for row in rows if isinstance(row[name], float) != is_numeric and row[name] is not None):
            row[name] = None if is_numeric else repr(row[name])
    return rows


# SQL


@pytest.fixture(scope="module", params=DATABASES)
def database(request):
    with DATABASES[request.param]() as opened:
        yield opened


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    """Each is written once for the three databases."""
    known = {}
    return lambda text: known.get(text) or known.setdefault(text, query_of(text, tmp_path_factory.mktemp("sql")))


@pytest.mark.parametrize("name", [*NAMES, *STRAINS])
def test_a_query_gives_the_engines_answers(name, database, queries):
    text, rows = case_of(name)
    query, remarks = queries(text)
    for table in [rows] if name in LARGE else [rows, with_numeric_columns(text, rows)]:
        database.fill(table)
        assert_agrees(text, table, database.answers(query), remarks, is_table=True)


#: Every short text that could be taken for a number.
NEAR_NUMBERS = ["".join(signs) for size in range(1, 5) for signs in product("+-.e1", repeat=size)]
NEAR_NUMBERS += [
    "1.e+1",
    "+.1e-1",
    "1e1.1",
    "1e+-1",
    "1e1e1",
    "1_1",
    "0x10",
    "1/2",
    "1:30",
    "$1",
    "(1)",
    "1-jan",
    "1e999",
]


def plain_numbers(texts):
    return [float(text) if PLAIN_NUMBER.fullmatch(text) and text != "1e999" else None for text in texts]


def test_a_query_takes_only_plain_numbers_and_no_other_text_stops_it(database, queries):
    database.fill([{"x": text} for text in (*NEAR_NUMBERS, "1e-999", "9" * 400, "Infinity")])
    found = [row["y0"] for row in database.answers(queries(formulas("x", inputs="input x\n"))[0])]
    assert found == pytest.approx([*plain_numbers(NEAR_NUMBERS), None, None, None])


def test_a_query_reads_columns_of_other_types(database, queries):
    inputs = "input n\ninput price\ninput stars one of 1, 2, 5\ninput day as date\ninput sent as date\n"
    text = formulas("n / 2 + price + stars", "(sent - day) * 24", inputs=inputs)
    types = {"n": "INTEGER", "price": "NUMERIC(6, 2)", "stars": "SMALLINT", "day": "DATE", "sent": "TIMESTAMP"}
    database.fill(
        [{"n": 7, "price": 1.25, "stars": 5, "day": "2026-03-01", "sent": "2026-03-02 06:30:00"}], types=types
    )
    (row,) = database.answers(queries(text)[0])
    assert (row["y0"], row["y1"]) == pytest.approx((9.75, 30.5))


def test_a_query_keeps_the_rows_in_order_with_their_other_columns(database, queries):
    rows = [{"who": f"s{at}", "x": float(at * 37 % 101), "case_number": "7"} for at in range(101)]
    database.fill(rows)
    found = database.answers(queries(formulas("rank(x)", inputs="input x\n"))[0])
    assert [(row["who"], row["y0"]) for row in found] == [(row["who"], 101 - row["x"]) for row in rows]


def test_a_missing_column_is_an_error_and_not_a_string(tmp_path):
    with DATABASES["sqlite"]() as database, pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.fill([{"x": "1"}])
        database.answers(query_of(formulas("x + y"), tmp_path)[0])


def test_sqlite_does_not_compare_every_row_with_every_other(queries):
    def work(count):
        with DATABASES["sqlite"]() as database:
            database.fill([{"x": "1"}] * count)
            ticks = []
            database.connection.set_progress_handler(lambda: ticks.append(1), 1000)
            database.answers(queries(chain(20))[0])
            return len(ticks)

    assert work(1000) < 12 * work(100)


def test_hostile_names_stay_text_in_a_query(database, queries):
    query, rows = queries(HOSTILE)[0], rows_for(HOSTILE, 200)
    database.fill([{"kept": "yes"}], table="x")
    database.fill(rows)
    assert {"=1+1", 'a"; DROP TABLE x; --', "*/", "it's"} <= {row["class"] for row in database.answers(query)}
    assert database.answers("SELECT * FROM x") == [{"kept": "yes"}]
    assert len(database.answers("SELECT * FROM cases")) == len(rows)
    assert all(line.lstrip().startswith("--") for line in query.splitlines() if "SystemExit" in line or "abort" in line)


def course_rows():
    with COURSE.with_suffix(".csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def course_grades():
    found = rulekit.load(COURSE).predict(COURSE.with_suffix(".csv"))
    grades = [
        (None if pd.isna(total) else total, None if pd.isna(own) else own)
        for total, own in found[["total", "letter"]].values
    ]
    return [(None, None)] * (len(course_rows()) - len(grades)) + grades


def test_the_view_in_the_preface_fits_the_courses_own_table(database, queries):
    query = queries(COURSE.read_text(encoding="utf-8"))[0]
    view = re.sub(r"(?m)^--", "", re.search(r"--\s+CREATE VIEW.*?;", query, re.DOTALL)[0])
    plain = ("Midterm", "Attendance", "Contribution")  # PostgreSQL minds their case
    rows = [{name.lower() if name in plain else name: cell for name, cell in row.items()} for row in course_rows()]
    database.fill(rows, table="your_table")
    database.connection.execute("DROP TABLE IF EXISTS cases")
    database.connection.execute(view)
    try:
        assert [(row["total"], row["letter"]) for row in database.answers(query)] == course_grades()
    finally:
        database.connection.execute("DROP VIEW cases")


def test_a_query_reads_as_the_rules_do(queries):
    query = queries(COURSE.read_text(encoding="utf-8"))[0]
    assert 'if exam < 35 then letter is F because "the final exam must reach 35 on its own"' in query
    assert list(dict.fromkeys(re.findall(r"(?m)^(\w+)_\d+ AS", query))) == [
        "inputs",
        "judgement",
        "marks",
        "boundaries",
    ]
    assert max(map(len, query.splitlines())) <= 120


def test_a_query_with_more_steps_than_a_table_has_columns_takes_them_in_turns(database, queries):
    text = formulas(" + ".join(f"max(x + {at}, y + {at})" for at in range(1, 851)))
    database.fill([{"x": "2", "y": "1"}])
    assert database.answers(queries(text)[0])[0]["y0"] == sum(range(3, 853))


def test_a_long_name_works_though_postgresql_cuts_it(database, queries):
    given, answer = "é" * 40, "z" * 70
    query = queries(f'input "{given}"\noutput {answer}\nmodel m using formula\n{answer} = 2 * "{given}"\n')[0]
    database.fill([{given: "4"}])
    assert [list(row.values())[-1] for row in database.answers(query)] == [8]


_LONG = "n" * 63


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".sql", formulas(f"{_LONG}a + {_LONG}b", inputs=f"input {_LONG}a\ninput {_LONG}b\n"), f"takes {_LONG}b for"),
        (".sql", formulas("rulekit_row", inputs="input rulekit_row\n"), "numbers its rows in a column rulekit_row"),
        (".sql", chain(300), "steps in a row"),
        (".sql", formulas("sum(x) + sum(w)", inputs="input x[1 to 800]\ninput w[1 to 800]\n"), "columns at once"),
        (".xlsx", categories([f"{at}" + "w" * 300 for at in range(20)]), r"[kz]\b.* needs a formula of"),
    ],
    ids=["same start", "row number", "layers", "columns", "formula"],
)
def test_what_a_target_cannot_hold_is_refused(suffix, text, message, tmp_path):
    with pytest.raises(rulekit.RulekitError, match=message):
        converted(text, tmp_path / f"model{suffix}")
    assert not (tmp_path / f"model{suffix}").exists()


# Workbooks

#: Excel 2007 has these, and every LibreOffice. A later function has a prefix in the file.
FUNCTIONS = {
    *("IF", "IFERROR", "AND", "OR", "NOT", "NA", "ISNUMBER", "ISERROR", "COUNT", "COUNTA", "SUM", "SUMPRODUCT", "RANK"),
    *(
        "MIN",
        "MAX",
        "MEDIAN",
        "ABS",
        "INT",
        "ROUND",
        "EXP",
        "LN",
        "LOG10",
        "SQRT",
        "POWER",
        "SIN",
        "COS",
        "TAN",
        "TANH",
    ),
    *("ASIN", "ACOS", "ATAN", "ATAN2", "EXACT", "LOWER", "TRIM", "SUBSTITUTE", "LEN", "LEFT", "MID", "FIND"),
    "CELL",
    "_xlfn.NUMBERVALUE",
}


def assert_excel_takes(formula):
    """LibreOffice is more lenient."""
    assert len(formula) <= 8192
    arguments = []
    for token in Tokenizer(formula).items:
        if token.type in ("FUNC", "ARRAY") and token.subtype == "OPEN":
            assert token.type == "ARRAY" or token.value[:-1] in FUNCTIONS
            arguments.append(1)
            assert len(arguments) <= 64
        elif token.type in ("FUNC", "ARRAY"):
            assert arguments.pop() <= 255
        elif token.type == "SEP":
            arguments[-1] += 1
        elif token.subtype == "TEXT":
            assert len(token.value) <= 255 + 2
            assert not re.search("_x[0-9A-F]{4}_", token.value)


def workbook_with(text, rows, path, monkeypatch):
    """It has only the rows that are needed, and one more. Returns the remarks."""
    for limit in ("_MOST_ROWS", "_FEWEST_ROWS"):
        monkeypatch.setattr(excel, limit, len(rows) + 1)
    remarks = converted(text, path)
    book = openpyxl.load_workbook(path, read_only=True)
    headings, first = book["Cases"].iter_rows(max_row=2, values_only=True)
    book.close()
    for formula in filter(None, first):
        assert_excel_takes(formula)
    paste(path, [["a name", *(row[name] for name in headings[1 : 1 + len(row)])] for row in rows])
    return remarks


#: One start of LibreOffice serves each, and they can run side by side.
BATCHES = {"first": NAMES[::2], "second": NAMES[1::2], "strains": list(STRAINS)}


@pytest.mark.parametrize("batch", BATCHES)
def test_workbooks_give_the_engines_answers(batch, tmp_path, monkeypatch):
    libreoffice()
    jobs = {}
    for at, name in enumerate(BATCHES[batch]):
        text, rows = case_of(name)
        # Every other row has its numbers as text.
        rows = [{own: typed(cell) for own, cell in row.items()} if at % 2 else row for at, row in enumerate(rows)]
        rows = rows[:4] if name in LARGE else rows
        jobs[tmp_path / f"{at}.xlsx"] = (
            name,
            text,
            rows,
            workbook_with(text, rows, tmp_path / f"{at}.xlsx", monkeypatch),
        )
    found = {}
    for (name, text, rows, remarks), (*answers, unused) in zip(
        jobs.values(), recalculated(jobs, tmp_path), strict=True
    ):
        found[name] = differences(text, rows, answers, remarks, is_table=True)[:3]
        found[name] += [f"{heading} is {cell!r} in an unused row" for heading, cell in unused.items() if cell]
    assert {name: lines for name, lines in found.items() if lines} == {}


def test_a_workbook_reads_cells_as_they_are_pasted(tmp_path, monkeypatch):
    libreoffice()
    course, numbers, dates = paths = [tmp_path / f"{name}.xlsx" for name in ("course", "numbers", "dates")]
    rulekit.convert(COURSE, course)
    paste(course, [list(map(typed, row.values())) for row in course_rows()])
    workbook_with(formulas("x", inputs="input x\n"), [{"x": text} for text in NEAR_NUMBERS], numbers, monkeypatch)
    late = formulas('ceil(x - date("2026-03-01 23:59"))', "year(x)", inputs="input x as date\n")
    days = [46082 + (23 * 60 + 59) / 1440, 46083.0, 46084.5]  # 2026-03-01 23:59, and later
    workbook_with(late, [{"x": day} for day in days], dates, monkeypatch)
    graded, read, timed = recalculated(paths, tmp_path)
    assert [(row["total"], row["letter"]) for row in graded[: len(course_rows())]] == course_grades()
    assert [row["y0"] for row in read[:-1]] == pytest.approx(plain_numbers(NEAR_NUMBERS))
    assert [(row["y0"], row["y1"]) for row in timed[:-1]] == [(0, 2026), (1, 2026), (2, 2026)]


def test_a_workbook_reads_a_percent_cell_as_the_engine_does(tmp_path):
    libreoffice()
    inputs = "input x between 0 and 100\ninput y between 0 and 1\ninput z\n"
    converted(formulas("x", "y", "100 * z", inputs=inputs), path := tmp_path / "percent.xlsx")
    book = openpyxl.load_workbook(path)
    for column in "BCD":
        for row, style in ((2, "0%"), (3, "General")):
            book["Cases"][f"{column}{row}"].value, book["Cases"][f"{column}{row}"].number_format = 0.85, style
    book.save(path)
    (rows,) = recalculated([path], tmp_path)
    assert [(row["y0"], row["y1"], row["y2"]) for row in rows[:2]] == [(85, 0.85, None), (0.85, 0.85, 85)]


def test_a_workbook_marks_the_cells_that_it_cannot_use(tmp_path):
    """The tests of the conditional formats are copied into cells, where their results can be read."""
    libreoffice()
    rulekit.convert(COURSE, path := tmp_path / "course.xlsx")
    book = openpyxl.load_workbook(path)
    sheet = book["Cases"]
    sheet.delete_rows(3, sheet.max_row)
    for at, cell in enumerate(["Ada", 1, "abc", "EX", None, 140, 50, 0.85, "lots"], 1):
        sheet.cell(2, at, cell)
    sheet["H2"].number_format = "0%"
    for marking in sheet.conditional_formatting:
        heading, at = sheet.cell(1, marking.cells.sorted()[0].min_col).value, sheet.max_column + 1
        sheet.cell(1, at, f"red {heading}")
        sheet.cell(2, at, f"=OR({', '.join(rule.formula[0] for rule in marking.rules)})")
    book.save(path)
    ((row,),) = recalculated([path], tmp_path)
    red = {heading.removeprefix("red ") for heading, cell in row.items() if heading.startswith("red ") and cell}
    assert red == {"lab1", "midterm", "contribution"}


def test_hostile_names_stay_text_in_a_workbook(tmp_path, monkeypatch):
    text = HOSTILE.replace('"x.y"', '"=A1"')
    workbook_with(text, rows_for(text, 1), tmp_path / "model.xlsx", monkeypatch)
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    words = [*book["Cases"][1], *(row[0] for row in book["About"] if row[0].value)]
    assert {cell.data_type for cell in words} == {"s"}
    assert {"=A1", 'a"; DROP TABLE x; --', "*/ int main /*"} <= {cell.value for cell in words}
    assert not any("HYPERLINK" in str(cell.value) for cell in book["Cases"][2])


def test_a_workbook_reads_as_the_rules_do(tmp_path):
    rulekit.convert(COURSE, path := tmp_path / "course.xlsx")
    headings = sheet_rows(path)[0]
    assert headings[:13] == [
        *("name", "id", "lab1", "lab2", "lab3", "midterm", "exam", "attendance", "contribution"),
        *("labs", "participation", "total", "letter"),
    ]
    assert len(set(headings)) == len(headings)
    notes = {cell.value: cell.comment.text for cell in openpyxl.load_workbook(path)["Cases"][1] if cell.comment}
    assert "the final exam must reach 35 on its own" in notes["letter"]
    assert 'from "Final Exam"' in notes["exam"]
