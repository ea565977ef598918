"""Rule bases and rows to try an export on, and the comparison of its answers with the engine's.

text = text_of(name)                               # for each name in NAMES
rows = rows_for(text)                              # with is_table=True where the target works out cohorts
assert_agrees(text, rows, answers, remarks)        # likewise; `remarks` are those of `rulekit.convert`
"""

import math
import random
import re
import warnings
from functools import cache

import pandas as pd
from helpers import CASES, RULE_FILES

import rulekit
from rulekit.model.variables import WHOLE, range_of
from rulekit.names import DATE, date_text, number_text

# Written by hand

HOSTILE = r"""rulekit 1
input "a\"; DROP TABLE x; --" between 0 and 10 reading "it's" as 5, "*/" as excused
    "*/ low /*" = 2
    "=1+1"      = 8
input "select" one of "'; DELETE FROM cases; --", "\"\"\"", "=2+2", "back\\", "??/", "größe"
input "lambda" between 0 and 1 default 0.5
input "double" between 0 and 1
input id between 0 and 1
input "math" between 0 and 1
input "A1" between 0 and 1
input "成绩" between 0 and 1
input "x.y"
input "x-y"

output "*/ int main /*"
output "class" one of "=1+1", "a\"; DROP TABLE x; --", "*/", "it's", "@SUM(1)", "%s\\n", "None"
output "NULL" one of "NULL", "+1", "A+", "A-"
output "isnan"

model "\"\"\" */ --" using formula
    "*/ int main /*" = mean("a\"; DROP TABLE x; --", "lambda", "double") + id * "math" - "A1" * "成绩"
        because "*/ abort(); /* \"\"\" '' -- ends in a backslash \\"
    "isnan" = "x.y" - "x-y" because "=HYPERLINK(\"x\") ??/"

model "from" using tree
    if "select" is "'; DELETE FROM cases; --" then "class" is "=1+1" because "a\"; DROP TABLE x; --"
    if "select" is "\"\"\"" then "class" is "a\"; DROP TABLE x; --" because "one LINE_BREAKS raise SystemExit"
    if "select" is "=2+2" then "class" is "*/" because "=1+1"
    if "select" is "back\\" then "class" is "it's" because "trigraph ??/"
    if "select" is "??/" then "class" is "@SUM(1)" because "\\"
    if "*/ int main /*" > 2 then "class" is "%s\\n"
    otherwise "class" is "None"

model "while" using belief
    if "a\"; DROP TABLE x; --" is "*/ low /*" then "NULL" is {"NULL": 0.6, "+1": 0.3} because "/* /*"
    if "a\"; DROP TABLE x; --" is "=1+1" then "NULL" is {"A+": 0.5, "A-": 0.1}
    if "lambda" > 0.7 then "NULL" is "A-" with weight 0.6
""".replace("LINE_BREAKS", "\\\\n \f \v \x85 \u2028 \u202e")

_READING = """input mark one of fail, pass, merit cut at 10, 15.5 between 0 and 20
input stars one of 1, 2, 5 default 2
input home one of rent, own, other reading anything else as other, "tenant" as rent, "EX" as excused
input pet one of cat, dog reading anything else as empty
input age between 0 and 120 default 40 reading "-1" as empty, "999" as excused, "NA" as 30, "?" as empty
input level one of 5 < 4 < 3
input open_ended between 0 and inf
input name
skip when name is "Points Possible" or age = 7
output band one of low, high
output size
output gaps
model sums using formula
    size = mark + stars * 10 + age + level + min(open_ended, 1000)
    gaps = degree(pet is empty) + 2 * degree(home is excused) + 4 * degree(age is empty)
model bands using tree
    if home is excused then band is low
    if level is at least 4 and pet is cat then band is high
    if home is one of own, other then band is high
    otherwise band is low
"""

_TIMES = """constant due = date("2026-03-01 23:59")
input sent as date
input extension as hours default 0
input spent as minutes between 0 and 6000
output late
output parts
output is_late one of no, yes
model lateness using formula
    late = max(0, ceil(sent - due - extension / 24)) + spent
    parts = year(sent) + 10000 * month(sent) + weekday(sent) / 10 + day_of_year(sent) / 10000
model flags using tree
    if sent > due then is_late is yes
    otherwise is_late is no
"""

_COHORTS = """input x between 0 and 10 reading "EX" as excused
input band one of low < middle < high reading "EX" as excused
input id
skip when id is empty
output average
output middle
output spread
output least
output most
output place
output share
output band_place
output curved
output curved_place
output overall
model cohort using formula
    average = cohort_mean(x)
    middle = cohort_median(x)
    spread = cohort_sd(x)
    least = cohort_min(x)
    most = cohort_max(x)
    place = rank(x)
    share = percentile(x)
    band_place = rank(band)
    curved = min(10, x + max(0, 7 - average))
    curved_place = rank(curved)
    overall = mean(share, band_place, 50)
"""

_AVERAGES = """constant worth[1 to 5] = 10, 40, 20, 20, 5
input hw[1 to 5] between 0 and 10 reading "EX" as excused
output result[a, b, c, d, e, f, g, h]
model marks using formula
    result[a] = mean(hw: worth)
    result[b] = median(hw)
    result[c] = mean_without_lowest(2, hw)
    result[d] = mean_without_lowest(2, hw: worth)
    result[e] = mean_of_best(3, hw)
    result[f] = mean_of_best(2, hw: worth)
    result[g] = mean(hw[1] + hw[2], hw[3] - 1, 2 * hw[4])
    result[h] = median(result[a], result[g], max(0, hw[5] - hw[1]))
"""

_EXTREMES = """input x
input role
skip when not (role is one of student, auditor) and role is not empty
output power
output chance
model growth using formula
    power = exp(1000 * floor(x - 5))
    chance = 1 / (1 + exp(200 * x))
"""

_WRITTEN = {
    "extremes": _EXTREMES,
    "hostile": HOSTILE,
    "reading": _READING,
    "times": _TIMES,
    "cohorts": _COHORTS,
    "averages": _AVERAGES,
}

# Random

_INPUTS = """input a between -2 and 10{0}
    lo = {3}
    mid = {4}
    hi = {5}
input b between 0 and 10{1}
    lo = 1
    mid = 4
    hi = 8.5
input c{2}
    lo = interval(-100, 3)
    mid = interval(3, 6)
    hi = interval(6, 100)
input k one of lo, mid, hi{6}
"""
_TERMS = ("lo", "mid", "hi")
_NUMBERS = (0.1, 0.2, 0.3, 0.5, 1, 2, 3, 4, 6, 7.5)
_CLAUSES = ("", "", ' reading "EX" as excused', ' default 3 reading "EX" as excused, "ABS" as 0', " default 4")
_STRAIGHT = (
    ("triangle(0, 0, 6)", "ramp(7, 2)", "trapezoid(-inf, -inf, 1, 5)", "points(0: 1, 4: 0.8, 7: 0)"),
    ("triangle(1, 4, 8)", "trapezoid(2, 2, 6, 6)", "trapezoid(1, 3, 6, 9)", "points(1: 0, 3: 1, 3: 0.5, 9: 0)"),
    ("triangle(4, 10, 10)", "ramp(3, 7.5)", "trapezoid(4, 6, inf, inf)", "interval(6, 10)"),
)
_CURVED = (
    ("z_curve(2, 8)", "sigmoid(4, -2)", "gaussian(1, 2)", "concave(4, 1)", "spike(1, 8)"),
    ("bell(4, 2, 1.5)", "pi_curve(1, 4, 5, 9)", "cosine(5, 8)", "gaussian_pair(3, 1, 6, 2)", "gaussian(5, 1.5)"),
    ("s_curve(2, 8)", "sigmoid_product(6, 3, 11, -1)", "sigmoid_difference(6, 3, 9, 3)", "concave(6, 9)"),
)
_ANDS = ("min", "product", "bounded_difference", "einstein_product", "hamacher_product")
_ORS = ("max", "probabilistic_sum", "bounded_sum", "einstein_sum", "hamacher_sum")
_CLASSES = "output y one of lo, mid, hi{}\n"


class _Writer(random.Random):
    """Each public method writes a model of one kind, and its output y."""

    def _one(self, *choices):
        return self.choice(choices)

    def _shapes(self, may_curve=True):
        return [self.choice(own + curved * may_curve) for own, curved in zip(_STRAIGHT, _CURVED, strict=True)]

    def _formula(self, depth=2):
        if depth == 0:
            return self._one("a", "b", "c", "a", "b", "c", "k", self.choice(_NUMBERS))
        x, y, z = self.choice("abc"), self._formula(depth - 1), self._formula(self.randrange(depth))
        return self._one(
            *(f"({x} + {y} - {z})", f"({y} - {z})", f"({y} * {z})", f"({y} / {x})", f"({x} ^ {self._one(2, 0.5, -1)})"),
            *(f"{self._one('min', 'max', 'sum', 'mean', 'median')}({x}, {y}, {z})" for _ in range(3)),
            *(
                f"mean({x}: 3, {y}: 1)",
                f"{self._one('mean_of_best', 'mean_without_lowest')}(1, {x}: 2, {y}: 5, {z}: 1)",
            ),
            *(f"round({y} + {x}, {self._one(0, 1, -1)})", f"{self._one('floor', 'ceil', 'abs')}({y} - {x})"),
            f"{self._one('sqrt', 'log', 'log10', 'atan', 'tanh', 'sin', 'cos', 'asin', 'acos')}({x} / 4)",
            *(f"{self._one('exp', 'sinh', 'cosh', 'tan')}({x} / 10)", f"atan2({x}, {z})"),
            *(f"choose({self._test()}, {y}, {z})", f"degree({self._test()})"),
        )

    def _test(self):
        name, term, relation = self.choice("abck"), self.choice(_TERMS), self._one("<", "<=", ">", ">=", "=", "!=")
        x, y = self.sample("abc", 2)
        return self._one(
            *[f"{name} is {term}"] * 6,
            *(f"{name} is not {term}", f"({name} is one of lo, hi)", f"{name} is empty"),
            f"{x} is {self._one('very', 'somewhat', 'extremely')} {term}",
            *[f"{x} {relation} {self.choice(_NUMBERS)}"] * 2,
            *(f"{x} {relation} {y}", f"{x} + {y} {relation} {self.choice(_NUMBERS)}", "a is excused"),
        )

    def _condition(self):
        p, q, r = self._test(), self._test(), self._test()
        return self._one(p, p, f"{p} and {q}", f"{p} and {q}", f"{p} or {q}", f"{p} and not ({q} or {r})")

    def _shares(self, whole=1.0):
        first, second = self.randint(1, 4) / 10, self.randint(1, 3) / 10
        shares = self.sample([first, second, round(whole - first - second, 1)], 3)
        return "{" + ", ".join(f"{term}: {share}" for term, share in zip(_TERMS, shares, strict=True)) + "}"

    def _class(self):
        return "y is " + self._one(self.choice(_TERMS), self._shares(), self._shares(0.8))

    def _number(self):
        return f"y = {self._formula(self.randrange(2))}"

    def _rules(self, conclusion, condition=None, weights=True, otherwise=True):
        endings = ("", "", " with weight 0.6", " with weight 0.25") if weights else ("",)
        count = self.randint(3, 6)
        rules = [
            f"if {(condition or self._condition)()} then {conclusion()}{self.choice(endings)}" for _ in range(count)
        ]
        return "\n".join([*rules, *[f"otherwise {conclusion()}"] * (otherwise and self.random() < 0.5), ""])

    def _classes(self):
        return _CLASSES.format(self._one("", "", " costs {hi: 3}"))

    def _numeric(self):
        return f"output y{self._one('', '', ' between 0 and 8')}\n"

    def _norms(self):
        return f"conjunction = {self.choice(_ANDS)}, disjunction = {self.choice(_ORS)}"

    def formula(self):
        return f"{self._numeric()}output z\nmodel m using formula\nz = {self._formula(3)}\ny = {self._formula()}\n"

    def tree(self):
        output, said = self._one((self._classes(), self._class), (self._numeric(), self._number))
        return f"{output}model m using tree\n{self._rules(said, weights=False)}"

    def forest(self):
        output, said = self._one((self._classes(), self._class), (self._numeric(), self._number))
        return f"{output}model m using tree\n" + "tree\n".join(self._rules(said, weights=False) for _ in range(3))

    def belief(self):
        output = self._one(self._classes(), "output y\nlo = 0\nmid = 40\nhi = 100\n")
        rules = self._rules(self._class) + "if a is lo and b is hi then y is mid\n"
        return f"{output}model m using belief\n{self._one('', 'attribute a with weight 0.5')}\n{rules}"

    def prior(self):
        rules = self._rules(self._class, otherwise=False)
        return f"{self._classes()}model m using belief\nprior y is {self._shares()}\n{rules}"

    def scorecard(self):
        if self.random() < 0.5:
            rules = self._rules(lambda: f"y gets {self.randint(-9, 9) / 10 or 1}", otherwise=False)
            return f"{self._numeric()}model m using scorecard\nstart y at 0.3\n{rules}"
        rules = self._rules(
            lambda: f"y gets {{{self.choice(_TERMS)}: {self.randint(-4, 4) * 10 or 5}}}", otherwise=False
        )
        return f"{self._classes()}model m using scorecard\nstart y at {{mid: 10}}\n{rules}"

    def fuzzy(self):
        options = f"{self._norms()}, aggregation = {self.choice((*_ORS, 'sum'))}"
        return f"{self._classes()}model m using fuzzy({options})\n{self._rules(self._class)}"

    def sugeno(self):
        options = self._norms() + self._one("", "", ", defuzzify = weighted_sum", ", average_over = values")
        return f"{self._numeric()}model m using fuzzy({options})\n{self._rules(self._number)}"

    def mamdani(self, is_sampled=False):
        terms = "".join(f"{term} = {shape}\n" for term, shape in zip(_TERMS, self._shapes(is_sampled), strict=True))
        exact = self._one(("min", "max"), ("min", "max"), ("min", "sum"), ("product", "sum"))
        implication, aggregation = (self._one("min", "product"), self.choice(_ORS)) if is_sampled else exact
        options = f"{self._norms()}, implication = {implication}, aggregation = {aggregation}"
        rules = self._rules(lambda: f"y is {self.choice(_TERMS)}")
        return f"output y between 0 and 10\n{terms}model m using fuzzy({options})\n{rules}"

    def sampled(self):
        return self.mamdani(is_sampled=True)

    def neurofuzzy(self):
        def condition():
            names = self.sample("abck", self.randint(1, 2))
            return " and ".join(f"{name} is {self._one('', '', 'very ')}{self.choice(_TERMS)}" for name in names)

        return f"{self._classes()}model m using neurofuzzy\n{self._rules(self._class, condition)}"

    def clusters(self):
        def centre():
            return f"near {{a: {self.choice(_NUMBERS)}, b: {self.choice(_NUMBERS)}}}"

        output, said = self._one((self._classes(), self._class), (self._numeric(), self._number))
        model = f"model m using clusters(fuzziness = {self._one(1, 1.5, 2, 3)})\nattribute b with weight 2\n"
        return output + model + self._rules(said, centre, otherwise=False)

    def bayes(self):
        def chances():
            return " and ".join(f"{name} is {self._shares()}" for name in "bck")

        rules = "".join(f"if y is {term} then {chances()}\n" for term in _TERMS)
        return f"{self._classes()}model m using bayes\nprior y is {self._shares()}\n{rules}"


KINDS = [name for name in vars(_Writer) if not name.startswith("_")]


def random_text(kind, seed):
    """A model of this kind, and later ones that show whether its lack of an answer is bad, excused or only empty."""
    writer = _Writer(f"{kind} {seed}")
    first = writer.choice(_CLAUSES[2:4])
    others = writer.choice(_CLAUSES), writer.choice(_CLAUSES)
    inputs = _INPUTS.format(first, *others, *writer._shapes(), writer._one("", _CLAUSES[2], " default mid"))
    model = getattr(writer, kind)()
    test = "y is mid" if re.match(r"output y( one of|.*\nlo =)", model) else "y > 2.3"
    return (
        f"{inputs}{model}output later\noutput state\noutput passed one of no, yes\n"
        "model sums using formula\nlater = mean(y, b)\nstate = degree(y is empty)\n"
        f"model doubts using belief\nif {test} then passed is {{yes: 0.9}}\nif b is lo then passed is {{no: 0.7}}\n"
        "if b is not lo then passed is {no: 0.2, yes: 0.1}\n"
    )


# Choosing

_FILES = {f"{path.parent.name}/{path.stem}": path for path in [*RULE_FILES, CASES / "syllabus" / "syllabus.rules"]}
SEEDS = 3
NAMES = [*_FILES, *_WRITTEN, *(f"{kind} {seed}" for kind in KINDS for seed in range(SEEDS))]


def text_of(name):
    """One of `NAMES`, or any other `KIND SEED`."""
    if name in _FILES:
        return _FILES[name].read_text(encoding="utf-8")
    return _WRITTEN.get(name) or random_text(*name.split())


@cache
def rule_base(text):
    return rulekit.parse(text)


# Rows

#: Shares by which a cell misses a boundary, well to either side of the 12 digits that count.
_NEAR_MISSES = (0, 0, 0, 0, 0, 0, 2e-14, -2e-14, 1e-7, -1e-7)
_NO_VALUES = ("", "", "", " ", "NA", "n/a")
_BAD_CELLS = ("abc", "#REF!", "1e999", "inf", "1.2.3", "-", "5 x", "'; --")


def _good_cell(variable, numbers, chance):
    if variable.categories and not variable.cuts:
        word = chance.choice(variable.categories)
        return chance.choice([word, word, word, f" {word} ", word.upper() if word.isascii() else word])
    if variable.unit == DATE:
        day = date_text(float(chance.choice([20512, 20513, 20514, 19782, 19783, chance.randint(0, 40000)])))[:10]
        return day + chance.choice(["", " 23:59", " 23:59:00", " 23:59:01", " 08:30:15"])
    low, high = variable.between or variable.usual or range_of(variable) or (0, 10)
    low, high = (max(low, -3) if low < -50 else low), (high if math.isfinite(high) else low + 100)
    if variable.unit and chance.random() < 0.6:
        return (
            f"{chance.choice([0, 0, 1, 24, 26, 48])}:{chance.choice(['00', '00', '03', '59'])}:{chance.choice('03')}0"
        )
    if chance.random() < 0.5:
        return number_text(round(chance.uniform(low, high), chance.choice([0, 1, 2, 4]) + (high - low <= 1)))
    boundary = chance.choice([low, high, *(number for number in numbers if low <= number <= high)])
    return repr(float(boundary) * (1 + chance.choice(_NEAR_MISSES)))


def _odd_cell(variable, chance):
    codes = [code for code, _ in variable.codes if code != WHOLE]
    outside = [repr(end + step) for end, step in zip(variable.between or (), (-0.01, 0.01), strict=False)]
    points = [term.name for term in variable.members if isinstance(term.definition, float) and not variable.categories]
    bad = [*_BAD_CELLS, *outside * 3, *["2026-02-30", "2026-13-01"] * 3 * (variable.unit == DATE)]
    return chance.choice(
        chance.choice([own for own in (_NO_VALUES, _NO_VALUES, bad, codes, codes, codes, points) if own])
    )


def rows_for(text, count=60, seed=0, is_table=False):
    """Dicts of text cells by each input's name. Unless `is_table`, they also give the values of cohort functions."""
    spec, chance = rule_base(text).spec, random.Random(seed)
    numbers = sorted({float(number) for number in re.findall(r"-?\d+\.?\d*", text)})
    variables = [spec.variables[name] for name in (*spec.used_inputs, *(() if is_table else spec.cohorts))]

    def cell(variable, odd_share):
        if variable.name in spec.free_text:
            named_share = 0.06 if len(variable.categories) < 2 else 0.8
            return (
                chance.choice(["", "NA", *variable.categories])
                if chance.random() < named_share
                else f"s{chance.randrange(999)}"
            )
        if chance.random() < odd_share:
            return _odd_cell(variable, chance)
        if variable.is_output and spec.cohorts[variable.name].function == "rank":
            return chance.choice(["1", "2", "7", "7", "0", "2.5"])
        return _good_cell(variable, numbers, chance)

    odd_shares = (0, 0, 1 / (len(variables) + 1), 1 / (len(variables) + 1), 0.6)
    return [{v.name: cell(v, odd_shares[at % len(odd_shares)]) for v in variables} for at in range(count)]


# Comparing


def engine_answers(text, rows, is_table=False):
    """For each row, a dict of the answer columns, with None for no answer."""
    base = rule_base(text)
    with warnings.catch_warnings(action="ignore"):
        if base.spec.cohorts and not is_table:
            found = [base.answer(row) for row in rows]
        else:
            found = base.predict(pd.DataFrame(rows, dtype=object)).to_dict("records")
    return [{name: None if pd.isna(own) else own for name, own in row.items() if name != "note"} for row in found]


def _sampling_errors(spec, remarks):
    """For each output that is sampled, the stated error. Infinite for those that read one, as nothing is stated."""
    stated = (re.fullmatch(r"(.*) is sampled .* within (\S+) of its range", remark) for remark in remarks)
    shares = {found[1]: float(found[2]) for found in stated if found}
    errors = {v.name: math.inf for v in spec.outputs if shares.keys() & set(spec.behind([v.name]))}
    for name, share in shares.items():
        low, high = range_of(spec.variables[name])
        errors[name] = share * (high - low)
    return errors


def differences(text, rows, answers, remarks=(), is_table=False, tolerance=1e-9):
    """A line for each answer that is not the engine's. `answers` has a dict for each row, with None for no answer."""
    base, found = rule_base(text), []
    errors = _sampling_errors(base.spec, remarks)
    for row, expected, given in zip(rows, engine_answers(text, rows, is_table), answers, strict=True):
        for column, output, grade in base.answerer.engine.columns:
            ours, theirs, error = expected[column], given[column], errors.get(output, tolerance)
            if ours is None or theirs is None:
                agrees = ours is theirs
            elif grade is None and base.spec.variables[output].categories:
                agrees = str(ours) == str(theirs) or error == math.inf
            else:
                agrees = math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=error)
            if not agrees:
                found.append(f"{column} is {theirs!r} and should be {ours!r} for {row}")
    return found


def assert_agrees(text, rows, answers, remarks=(), is_table=False, tolerance=1e-9):
    found = differences(text, rows, answers, remarks, is_table, tolerance)
    assert not found, f"{len(found)} answers differ:\n" + "\n".join(found[:8]) + f"\n\n{text[:3000]}"
