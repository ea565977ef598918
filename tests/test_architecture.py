"""Imports point the way that data flows, and the package stays easy to find one's way in."""

import ast
import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter

import pytest
from helpers import ROOT

from rulekit.inference.engine import STAGES
from rulekit.model.kinds import KINDS
from rulekit.model.steps import STEPS

#: A stage may import from those before it.
ORDER = ["diagnostics", "notes", "names", "resources", "collector", "jit", "files", "tables", "language", "model"]
ORDER += ["inference", "scalar", "analysis", "formats", "learn", "comparison", "render", "api", "estimators"]
ORDER += ["editing", "cli"]
FILES = sorted((ROOT / "rulekit").rglob("*.py"))
SOURCES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file.read_text(encoding="utf-8")
    for file in FILES
}


def imports_in(sources):
    """For each module, the others that it imports anywhere: at the top, in a function, or only for types."""
    graph = {}
    for module, source in sources.items():
        names = []
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                named = (f"{node.module}.{alias.name}" for alias in node.names)
                names += [name if name in sources else node.module for name in named]
        graph[module] = {name for name in names if name in sources} - {module}
    return graph


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return set(error.args[1])
    return None


def stage_of(module):
    return module.partition(".")[2].partition(".")[0]


def beyond_the_api(graph):
    used = {name for module, names in graph.items() if stage_of(module) == "cli" for name in names}
    return {name for name in used if stage_of(name) not in ("", "api", "editing", "cli")}


IMPORTS = imports_in(SOURCES)


@pytest.mark.parametrize("stage", ORDER)
def test_a_stage_imports_only_earlier_ones(stage):
    used = {stage_of(name) for module, names in IMPORTS.items() if stage_of(module) == stage for name in names}
    assert used <= {*ORDER[: ORDER.index(stage) + 1], *[""] * (stage == "cli")}


def test_no_modules_import_each_other():
    assert cycle_in(IMPORTS) is None


def test_the_commands_import_only_the_api():
    assert beyond_the_api(IMPORTS) == set()


def test_these_checks_see_an_import_inside_a_function():
    hidden = "\ndef hidden():\n    import rulekit.model.build\n"
    graph = imports_in(
        dict.fromkeys(SOURCES, "")
        | {name: SOURCES[name] + hidden for name in ("rulekit.model.spec", "rulekit.cli.common")}
        | {"rulekit.model.build": SOURCES["rulekit.model.build"]}
    )
    assert cycle_in(graph) == {"rulekit.model.spec", "rulekit.model.build"}
    assert beyond_the_api(graph) == {"rulekit.model.build"}


def test_every_stage_is_listed():
    assert set(map(stage_of, SOURCES)) - {"", "__main__"} == set(ORDER)


def test_each_kind_and_each_step_has_its_module():
    assert STAGES.keys() == {*KINDS, "belief with a prior"}
    assert {path.stem for path in (ROOT / "rulekit" / "learn" / "steps").glob("[a-z]*.py")} == set(STEPS)


def test_no_folder_is_a_heap():
    sizes = Counter(file.parent.relative_to(ROOT).as_posix() for file in FILES)
    assert {folder for folder, size in sizes.items() if size > 15} <= {"rulekit/learn/steps"}


def test_few_lines_escape_the_type_checker():
    assert sum(bool(re.search(r"\bAny\b", line)) for source in SOURCES.values() for line in source.splitlines()) <= 100
