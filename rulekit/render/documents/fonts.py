"""The fonts that a PDF is set in, and the letters that none of them has."""

import atexit
import shutil
import tempfile
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import typst

#: DejaVu has the Latin, Greek and Cyrillic letters in common use, which all come before this one.
_FIRST_IN_DOUBT = "\u0500"


@cache
def fonts() -> typst.Fonts:
    """The system's, and the DejaVu that matplotlib brings, so that every machine sets the same page."""
    found = find_spec("matplotlib")  # importing it would take longer than setting a sheet
    assert found and found.origin
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    # Last Resort has a box for every character, so a plot's whole label would be set in it for one that DejaVu lacks.
    for font in (Path(found.origin).parent / "mpl-data" / "fonts" / "ttf").glob("*.ttf"):
        if not font.name.startswith("LastResort"):
            shutil.copyfile(font, Path(folder, font.name))
    return typst.Fonts(font_paths=[folder])


def without_a_font(characters: Iterable[str]) -> list[str]:
    """The letters and digits among these that print as boxes."""
    lacking = {one for one in characters if one >= _FIRST_IN_DOUBT and unicodedata.category(one)[0] in "LN"}
    if not lacking:
        return []
    from matplotlib.ft2font import FT2Font

    # A font of last resort has a box for every character.
    families = {
        own.family: own.path for own in fonts().fonts() if "lastresort" not in own.family.replace(" ", "").lower()
    }
    for path in filter(None, families.values()):
        with suppress(OSError, RuntimeError):
            font = FT2Font(path)
            lacking = {one for one in lacking if not font.get_char_index(ord(one))}
        if not lacking:
            break
    return sorted(lacking)
