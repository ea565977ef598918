"""Coverage-guided fuzzing of the four text formats. It needs `pip install atheris`, and is not part of the tests.

python tests/fuzz.py CORPUS_FOLDER -max_total_time=900 -timeout=30
"""

import random
import sys
from pathlib import Path

import atheris

# numba cannot compile instrumented code, so the kernels' modules are left out.
ROOT = Path(__file__).parents[1]
KERNELS = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in ROOT.glob("rulekit/inference/**/*.py")]

with atheris.instrument_imports(include=["rulekit"], exclude=KERNELS):
    from mutation import SEEDS, exercise, mutated

    import rulekit.analysis.check
    import rulekit.analysis.explain.explainer  # noqa: F401

SUFFIXES = (".rules", ".fis", ".fcl", ".fll")


def run(data):
    """The first byte picks the format."""
    if data:
        exercise(data[1:].decode("utf-8", "replace"), SUFFIXES[data[0] % len(SUFFIXES)])


def mutate(data, longest, seed):
    """Mostly whole words, since changes to single bytes seldom get past the parser."""
    text = data[1:].decode("utf-8", "replace")
    if seed % 4 == 0 or not text.strip():
        return atheris.Mutate(data, longest)
    return (data[:1] + mutated(text, random.Random(seed)).encode())[:longest]


if __name__ == "__main__":
    (corpus := Path(sys.argv[1])).mkdir(exist_ok=True)
    for at, (text, suffix) in enumerate(SEEDS):
        (corpus / f"seed{at}").write_bytes(bytes([SUFFIXES.index(suffix)]) + text.encode())
    atheris.Setup(sys.argv, run, custom_mutator=mutate)
    atheris.Fuzz()
