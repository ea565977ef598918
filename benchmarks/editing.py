"""How soon the workbench follows an edit, in Chromium, beside the time that importing pandas takes.

python benchmarks/editing.py
"""

import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

RULEBASES = Path(__file__).parents[1] / "rulebases"
#: Replaces a piece of the text, and waits until the part of the page under `selector` has another text. Gives the
#: milliseconds that took, and the longest that the page went without drawing a frame.
EDIT = """async ([old, replacement, selector]) => {
    const view = getElement(document.querySelector(".editor")).editor, from = view.state.doc.toString().indexOf(old);
    const read = () => document.querySelector(selector)?.textContent, before = read(), start = performance.now();
    view.dispatch({changes: {from, to: from + old.length, insert: replacement}});
    let last = start, stall = 0;
    while (read() === before) {
        await new Promise(requestAnimationFrame);
        [stall, last] = [Math.max(stall, performance.now() - last), performance.now()];
    }
    return [performance.now() - start, stall];
}"""


def long_policy():
    """The bundled syllabus, with a rule for each quarter of a mark until it has 200 lines."""
    text = (RULEBASES / "syllabus.rules").read_text()
    steps = range(200 - text.count("\n") - 4)
    rules = "".join(f"    if total >= {100 - step / 4} then standing = {step}\n" for step in steps)
    return f"{text}\noutput standing\nmodel standings using tree\n{rules}    otherwise standing = 1000\n"


def grid():
    """15,625 fuzzy rules."""
    terms = "".join(f"    t{k} = triangle({k - 1}, {k}, {k + 1})\n" for k in range(5))
    inputs = "".join(f"input x{at} between 0 and 4\n{terms}" for at in range(6))
    conditions = product(range(5), repeat=6)
    rules = (" and ".join(f"x{at} is t{k}" for at, k in enumerate(own)) + f" then y = {sum(own)}" for own in conditions)
    scaled = "output z\nmodel scale using formula\n    z = y * 1000\n"
    return f"{inputs}output y\n{scaled}model m using fuzzy\n" + "".join(f"    if {rule}\n" for rule in rules)


@contextmanager
def workbench(browser, *arguments):
    command = [sys.executable, "-m", "rulekit", "edit", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.set_default_timeout(120_000)
            page.goto(server.stdout.readline().strip())
            page.locator(".picture svg").wait_for()
            yield page
            page.close()
        finally:
            server.send_signal(signal.SIGINT)


def edits(page, texts, selector, pause=1.0):
    """From each text to the next."""
    found = []
    for at in range(len(texts) - 1):
        time.sleep(pause)
        found.append(page.evaluate(EDIT, [*texts[at : at + 2], selector]))
    return statistics.median(taken for taken, _ in found), max(stall for _, stall in found)


def pandas_import():
    def once():
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import pandas"], check=True)
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(5))


def main():
    yardstick = pandas_import()
    print(f"importing pandas: {yardstick:.0f} ms")

    def tell(what, taken, stall):
        print(
            f"{what}: {taken:.0f} ms, {taken / yardstick:.2f} of the import; longest frame {stall:.0f} ms", flush=True
        )

    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        browser, folder = playwright.chromium.launch(executable_path=shutil.which("chromium")), Path(name)
        (rules := folder / "long.rules").write_text(long_policy())
        with workbench(browser, rules) as page:
            values = [f"standing = {1000 + at}" for at in range(8)]
            tell("200 lines, to the diagram", *edits(page, values, ".picture"))
            tell(
                "200 lines, to a mistake",
                *edits(page, [values[-1], *(f"standing = no{n}" for n in range(7))], ".findings"),
            )
        marks = pd.read_csv(RULEBASES / "course.csv", dtype=str, keep_default_na=False)[1:]
        marks = marks.sample(100_000, replace=True, random_state=0).assign(**{"Synthetic ID": range(100_000)})
        marks.to_csv(table := folder / "marks.csv", index=False)
        with workbench(browser, RULEBASES / "course.rules", table) as page:
            page.get_by_role("tab", name="Table").click()
            page.locator(".rows").wait_for()
            tell(
                "100,000 rows, to the table", *edits(page, [f"total >= {at}" for at in (85, 75, 99, 75, 99)], ".spread")
            )
        (rules := folder / "grid.rules").write_text(grid())
        with workbench(browser, rules) as page:
            tell("15,625 rules, to the diagram", *edits(page, [f"y * {1000 + at}" for at in range(4)], ".picture"))


if __name__ == "__main__":
    main()
