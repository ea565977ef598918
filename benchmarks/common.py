"""What the benchmarks share. Import it first: it sets everything to one thread, ours and the peers' alike."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(_name, "1")

HERE = Path(__file__).parent
ROOT = HERE.parent
PEERS = Path(os.environ.get("RULEKIT_PEERS", ROOT / ".peers"))
RULEKIT = str(Path(sys.executable).with_name("rulekit"))


def shared(name):
    if "RULEKIT_SHARED" not in os.environ:
        sys.exit("Set RULEKIT_SHARED to the folder that holds the public data/; docs/benchmarks.md lists its files.")
    return Path(os.environ["RULEKIT_SHARED"], "data", name)


def timed(work, repeats=3, warm_up=True):
    """The shortest of a few runs, and the last result."""
    times, result = [], work() if warm_up else None
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peer(job, *arguments, environment="main"):
    """Run a function of peers.py in the peers' own environment."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "job")).write_bytes(pickle.dumps((job, plain(arguments))))
        subprocess.run([PEERS / environment / "bin" / "python", HERE / "peers.py", path], check=True)
        return pickle.loads(path.read_bytes())


def plain(value):
    """Arrays as lists, since the environments have different versions of NumPy."""
    if isinstance(value, (list, tuple)):
        return [plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms" if value >= 1e-3 else f"{value * 1e6:.3g} µs"


def chosen(jobs):
    """Those named on the command line, or all."""
    return [job for job in jobs if job.__name__ in sys.argv[1:] or not sys.argv[1:]]
