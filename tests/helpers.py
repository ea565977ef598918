import itertools
import re
import xml.etree.ElementTree as ET
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import rulekit

ROOT = Path(__file__).parents[1]
CASES, RULEBASES = ROOT / "tests" / "cases", ROOT / "rulebases"
FAULTS = ROOT / "tests" / "faults"
CASE_NAMES = sorted(path.name.split(".")[0] for path in CASES.glob("*.expected.csv"))
RULE_FILES = sorted([*CASES.glob("*.rules"), *RULEBASES.glob("*.rules")])


def case(name):
    return rulekit.load(CASES / f"{name}.rules")


def example(name):
    return rulekit.load(RULEBASES / f"{name}.rules"), rulekit.read_table(RULEBASES / f"{name}.csv")


def texts_in(svg):
    return [node.text for node in ET.fromstring(svg).iter() if node.tag.endswith("text")]


def size_of(svg):
    """In points."""
    return [float(number) for number in re.search(r'width="([\d.]+)pt" height="([\d.]+)pt"', svg).groups()]


def pages_of(pdf):
    """The text of each page, on one line."""
    return [" ".join(page.extract_text().split()) for page in PdfReader(pdf).pages]


def words_of(html):
    """What a page says, on one line."""
    body = re.sub(r"<style.*?</style>|<(?:/?span|a |/a)[^>]*>", "", Path(html).read_text(), flags=re.DOTALL)
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def mistakes(text):
    with pytest.raises(rulekit.RulekitError) as caught:
        rulekit.parse(text)
    return caught.value.diagnostics


def skeleton_of(text):
    """The text without its numbers, its weight clauses and its record of learning."""
    text = re.sub(r"\s*learned from .*", "", re.sub(r" with weight [\d.e-]+", "", text))
    return re.sub(r"-?\d[\d.]*(e-?\d+)?", "#", text).rstrip()


def assert_same_answers(first, second, tolerance=1e-9):
    pd.testing.assert_frame_equal(first.drop(columns="note"), second.drop(columns="note"), rtol=0, atol=tolerance)


def noisy_table(rows=200, inputs=3, seed=0):
    """Synthetic: `y` rises with x0 and bends with x1, `level` bands it, and the rest is noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(0, 10, (rows, inputs)).round(3)).add_prefix("x")
    frame["y"] = (2 * frame.x0 + 3 * np.abs(frame.x1 - 5) + random.normal(0, 1, rows)).round(3)
    frame["level"] = pd.cut(frame.y, [-np.inf, 14, 21, np.inf], labels=["low", "medium", "high"]).astype(str)
    return frame


def grid_text(inputs, terms, without=()):
    """A fuzzy rule for every combination of triangles."""
    lines = []
    for at in range(inputs):
        lines += [f"input x{at} between 0 and {terms - 1}"]
        lines += [f"t{k} = triangle({k - 1}, {k}, {k + 1})" for k in range(terms)]
    lines += ["output y", "model m using fuzzy"]
    for cell in itertools.product(range(terms), repeat=inputs):
        if cell not in without:
            lines.append(f"if {' and '.join(f'x{at} is t{k}' for at, k in enumerate(cell))} then y = {sum(cell)}")
    return "\n".join(lines)
