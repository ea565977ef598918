"""What becomes of a rule base when things go wrong while it is learned. For Linux.

python benchmarks/faults.py [JOB...]
"""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from functools import cache
from pathlib import Path

import common
from common import ROOT, RULEKIT

LEARN = [RULEKIT, "learn", "exam.rules", "exam.csv", "--folds", "0"]
FILE, OLD = Path("exam.rules"), (ROOT / "rulebases" / "exam.rules").read_bytes()
#: Root may write anywhere, so for some trials it gives up that power.
MODESTLY = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
chance = random.Random(0)


def start(command=LEARN, **options):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def reset():
    for path in Path().iterdir():
        path.unlink()
    FILE.write_bytes(OLD)
    shutil.copy(ROOT / "rulebases" / "exam.csv", ".")


@cache
def undisturbed():
    """The text that learning writes, and how long it takes once the kernels are compiled."""
    for _ in range(2):
        reset()
        started = time.perf_counter()
        start().communicate()
    assert FILE.read_bytes() != OLD
    return FILE.read_bytes(), time.perf_counter() - started


def state():
    text = FILE.read_bytes()
    is_kept = any(path.read_bytes() == OLD for path in Path().glob("*.bak"))
    return "old text" if text == OLD else "new text" if text == undisturbed()[0] and is_kept else "FAULT: text lost"


def ended(process, *statuses):
    errors = process.communicate()[1]
    return state() if process.returncode in statuses and "Traceback" not in errors else f"FAULT: {errors[-200:]!r}"


def until_saving(process):
    """Saving takes milliseconds, which a random moment would hardly ever hit."""
    time.sleep(undisturbed()[1] / 2)
    while process.poll() is None and not any(name.endswith(".lock") for name in os.listdir()):
        pass
    time.sleep(chance.uniform(0, 0.005))


def at_random(process):
    time.sleep(chance.uniform(0.15, 1.1) * undisturbed()[1])


def trials(name, count, trial):
    undisturbed()
    outcomes = Counter(reset() or trial() for _ in range(count))
    survived = sum(times for outcome, times in outcomes.items() if not outcome.startswith("FAULT"))
    common.row(name, f"{survived} of {count}", ", ".join(f"{outcome} ({times})" for outcome, times in outcomes.items()))


def signalled(wait, number, *statuses):
    wait(process := start())
    process.send_signal(number)
    return ended(process, 0, *statuses)


def kills():
    trials("Killed at a random moment", 100, lambda: signalled(at_random, signal.SIGKILL, -9))
    trials("Killed while saving", 100, lambda: signalled(until_saving, signal.SIGKILL, -9))


def interrupts():
    trials("Ctrl-C at a random moment", 40, lambda: signalled(at_random, signal.SIGINT, 130, -2))


def full_disk():
    def trial():
        room = chance.randrange(len(OLD))
        return ended(start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))), 1)

    trials("No room for the new text (a file size limit)", 10, trial)


def read_only():
    def trial():
        FILE.chmod(0o444)
        return ended(start([*MODESTLY, *LEARN]), 1)

    trials("The file is read-only", 1, trial)


def two_at_once():
    def trial():
        outcomes = {ended(process, 0, 1) for process in [start(), start()]}
        return next((outcome for outcome in outcomes if outcome.startswith("FAULT")), state())

    trials("Two at once", 20, trial)


def edits():
    def trial():
        chance.choice([at_random, until_saving])(process := start())
        with FILE.open("a") as stream:
            stream.write("# an edit\n")
        process.communicate()
        return "FAULT: edit lost" if "# an edit" not in FILE.read_text() else f"edit kept, exit {process.returncode}"

    trials("Edited while it learns", 40, trial)


def closed_pipe():
    def trial():
        Path("long.csv").write_text("hours,attendance,past_score\n" + "20,80,70\n" * 300_000)
        process = start([RULEKIT, "run", "exam.rules", "long.csv"])
        process.stdout.readline()
        process.stdout.close()
        return "quiet" if (process.stderr.read(), process.wait()) == ("", 0) else "FAULT: not quiet"

    trials("A closed pipe", 3, trial)


def limits():
    bare = "input x\noutput y\nmodel m using formula\ny = "
    wide = "".join(f"input {name} from hours\n" for name in "abcdef") + "output result one of pass, fail\n"
    wide += (
        "model m using belief\npredict result from a, b, c, d, e, f\nlearn with references(points = 9, conditions = 6)"
    )
    texts = {"21 MB": "# filling\n" * 2_100_000, "Nested 100,000 deep": bare + "(" * 10**5 + "x" + ")" * 10**5}
    for name, text in (texts | {"531,441 rules to grow": wide}).items():

        def trial(text=text):
            FILE.write_text(text)
            started = time.perf_counter()
            process = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)))
            is_refused = "limit" in process.communicate()[1] and process.returncode == 1
            return f"refused in {time.perf_counter() - started:.1f} s" if is_refused else "FAULT: not refused"

        trials(f"{name}, under a 2 GB cap", 1, trial)


def read_only_install():
    def trial():
        with tempfile.TemporaryDirectory() as site:
            for name in ("rulekit", "grammars", "rulebases"):
                shutil.copytree(ROOT / name, Path(site, name), ignore=shutil.ignore_patterns("__pycache__"))
            subprocess.run(["chmod", "-R", "a=rX", site], check=True)
            environment = os.environ | {"PYTHONPATH": site, "HOME": site, "XDG_CACHE_HOME": site}
            outcome = ended(start([*MODESTLY, sys.executable, "-m", "rulekit", *LEARN[1:]], env=environment), 0)
            return outcome if len(os.listdir(site)) == 3 else "FAULT: the folder was not read-only"

    trials("A read-only install and home", 1, trial)


if __name__ == "__main__":
    common.header("Fault", "Survived", "Outcomes")
    jobs = [kills, interrupts, full_disk, read_only, two_at_once, edits, closed_pipe, limits, read_only_install]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for job in common.chosen(jobs):
            job()
