"""Names files after the cells of a table. No cell can lead out of the folder, or to somebody else's file."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rulekit.files import PathLike

PLACEHOLDER = re.compile(r"\{(id|name|row)\}")
#: In bytes. With two such parts and a row's number, a name stays within the 255 that file systems allow.
_LONGEST_PART = 80
#: Windows takes these for devices, whatever follows a dot.
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


def _safe(text: str) -> str:
    signs = unicodedata.normalize("NFC", " ".join(text.split()))
    kept = "".join(sign if unicodedata.category(sign)[0] in "LMN" or sign in " .,-_'()@+" else "_" for sign in signs)
    kept = re.sub(r"\.{2,}", "_", kept.encode()[:_LONGEST_PART].decode(errors="ignore")).lstrip(" .-").rstrip(" .")
    return f"_{kept}" if _DEVICE.fullmatch(kept) else kept


def _compared(path: str) -> str:
    """To Windows and macOS, names that differ in case, or in how an accent is stored, are the same."""
    return unicodedata.normalize("NFKC", path).casefold()


def file_names(pattern: PathLike, cases: Sequence[Mapping[str, str]]) -> list[Path]:
    """One for each case, which has an `id`, a `name` and its `row`. Namesakes each get their row's number too."""

    def filled(case: Mapping[str, str], suffix: str) -> str:
        return PLACEHOLDER.sub(
            lambda found: (_safe(case[found[1]]) or f"row {case['row']}") + suffix, os.fspath(pattern)
        )

    plain = [filled(case, "") for case in cases]
    uses = Counter(map(_compared, plain))
    taken, names = set(uses), []
    for case, name in zip(cases, plain, strict=True):
        if uses[_compared(name)] > 1:
            suffix = f" (row {case['row']})"
            while _compared(name := filled(case, suffix)) in taken:
                suffix += "_"
            taken.add(_compared(name))
        names.append(Path(name))
    return names
