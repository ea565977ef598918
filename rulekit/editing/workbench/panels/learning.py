"""Learn: progress and a way to stop, then the scores and the changes, to accept or discard."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from rulekit.diagnostics import RulekitError
from rulekit.editing.workbench import jobs
from rulekit.editing.workbench.bench import Bench
from rulekit.editing.workbench.errands import StoppedError
from rulekit.editing.workbench.panels.common import Replace, button, in_words, named, needs_table, off_the_page
from rulekit.learn.clock import Progress

#: In seconds, between looks at how far the work is.
_PACE = 0.2


class LearningPanel:
    """It shows the bench's state, and so picks up work that an earlier page began."""

    def __init__(self, bench: Bench, on_accept: Replace) -> None:
        self.bench, self._on_accept = bench, on_accept
        with ui.element().classes("bar"):
            self._start = button("Learn from the table", self._learn, is_main=True)
            self._stop = button("Stop", bench.learner.stop)
            self._accept = button("Accept", self._accepted, is_main=True)
            self._discard = button("Discard", partial(self._settle, "Discarded. The text is as it was."))
        self._bar = named(ui.linear_progress(show_value=False).props("instant-feedback"), "Progress")
        self._status = ui.label().props("role=status")
        self._scores, self._remarks, self._changes = (ui.label().classes(sort) for sort in ("code", "lead", "code"))
        ui.timer(_PACE, self.refresh)

    def refresh(self) -> None:
        if self.bench.lesson and self.bench.lesson_stamp != self.bench.data_stamp:
            self.bench.lesson, self.bench.news = None, "The table has changed since learning began. Learn again."
        lesson, progress = self.bench.lesson, self.bench.learner.progress
        is_offered = bool(lesson and lesson.after != lesson.before)
        is_outdated = bool(lesson and is_offered and lesson.before != self.bench.desk.text)
        self._start.set_visibility(not progress and not is_offered)
        for element, is_shown in ((self._stop, progress), (self._bar, progress), (self._discard, is_offered)):
            element.set_visibility(bool(is_shown))
        self._accept.set_visibility(is_offered and not is_outdated)
        self._bar.set_value(progress[1] if progress else 0)
        outdated = "The text was edited after learning began. Undo that to accept, or discard and learn again."
        self._status.set_text(f"Learning: {progress[0]}" if progress else outdated if is_outdated else self.bench.news)
        self._scores.set_text(lesson.scores if lesson else "")
        self._remarks.set_text("\n".join(f"Note: {remark}" for remark in lesson.remarks) if lesson else "")
        self._changes.set_text(lesson.changes if lesson else "")

    async def _learn(self) -> None:
        bench, text = self.bench, self.bench.desk.text
        try:
            if (table := await off_the_page(partial(bench.table_for_text, text))) is None:
                raise needs_table("learning")
        except RulekitError as error:
            self._settle(in_words(error))
            return
        await self.run(partial(jobs.learn, text, bench.desk.name, table))

    async def run(self, job: Callable[[Progress], jobs.Lesson]) -> None:
        bench = self.bench
        if bench.learner.is_busy:
            return
        self._settle("")
        bench.lesson_stamp = bench.data_stamp
        try:
            bench.lesson = lesson = await bench.learner.run(job)
            is_new = lesson.after != lesson.before
            bench.news = "Accept puts this in the text, unsaved." if is_new else "Nothing better was found."
        except StoppedError:
            bench.news = "Stopped. The text is as it was."
        except RulekitError as error:
            bench.news = in_words(error)

    async def _accepted(self) -> None:
        if (lesson := self.bench.lesson) and await self._on_accept(lesson.before, lesson.after):
            self._settle("Accepted into the text.")

    def _settle(self, news: str) -> None:
        self.bench.lesson, self.bench.news = None, news
        self.refresh()
