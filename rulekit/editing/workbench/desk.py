"""The text being edited, and the file that it is saved to."""

import os
from pathlib import Path

from rulekit.diagnostics import LINE_END, RulekitError
from rulekit.files import Origin, PathLike, TextFile, encode, write_over

_BYTE_ORDER_MARK = "\ufeff"


def stamp_of(path: PathLike) -> tuple[int, int, int] | None:
    """It differs whenever the file has been written to or replaced."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size, found.st_ino


def as_edited(file: TextFile | None) -> str:
    """An editor holds no byte-order mark, and one kind of line end."""
    return LINE_END.sub("\n", file.text.removeprefix(_BYTE_ORDER_MARK)) if file else ""


class Desk:
    """`tables` are the files that saving must never replace."""

    def __init__(self, path: str, tables: tuple[Origin, ...]) -> None:
        self.path, self.name, self._tables = path, Path(path).name, tables
        self._stamp = stamp_of(path)
        #: The file as it was when it was last read or saved here. None if there is none yet.
        self.saved = TextFile.read(path) if self._stamp else None
        self.saved_text = self.text = as_edited(self.saved)
        #: What another program has made of the file, until the user says which text to keep.
        self.outside: TextFile | None = None

    @property
    def is_unsaved(self) -> bool:
        return self.text != self.saved_text

    def look_at_file(self) -> None:
        """Sets `outside` if the file has been edited elsewhere."""
        if (stamp := stamp_of(self.path)) and stamp != self._stamp:
            found, self._stamp = TextFile.read(self.path), stamp
            self.outside = None if self.saved and found.content == self.saved.content else found

    def rest_on(self, file: TextFile) -> None:
        """From now on, the text is an edit of this state of the file."""
        self.saved, self.saved_text = file, as_edited(file)
        self.outside = None if self.outside is file else self.outside

    def save(self) -> Path | None:
        """In the file's own encoding and line ends. Returns the backup, if one was needed."""
        self.look_at_file()
        if self.outside:
            raise RulekitError(f"{self.name} was changed elsewhere, so it was left alone", "choose which text to keep")
        old = self.saved or TextFile(Path(self.path), b"", "utf-8", "")
        line_end = found[0] if (found := LINE_END.search(old.text)) else "\n"
        text = _BYTE_ORDER_MARK * old.text.startswith(_BYTE_ORDER_MARK) + self.text.replace("\n", line_end)
        content = encode(text, old.encoding, self.path) if self.is_unsaved else old.content
        backup = write_over(self.path, content, self._tables, [old.content])
        self.rest_on(TextFile(old.path, content, old.encoding, text))
        return backup
