"""Tells which columns say who a row is about. A draft is passed around, so it must hold none of their values.

Most such columns give themselves away by having a few rows for each value. The signs here are for those that repeat.
"""

import re

import numpy as np

from rulekit.learn.draft.naming import is_grade
from rulekit.learn.draft.profile import Profile
from rulekit.tables.people import PERSON, THING, heads_people, means_a_person, plain_words, vocabulary

_GIVEN_NAMES = vocabulary(
    "aarav adam ahmed aisha alex ali alice amelia amir amy ana andrea andrew ann anna anne ava ben bob carla carlos "
    "carol chen chloe chris dan daniel dave david diego elena ella emil emily emma eva eve fatima felix finn frank "
    "george hana hannah harry hassan hugo ian isabel ivan jack jacob james jane javier jean joe john jonas jose juan "
    "julia kate kim laura lea lena leo leon liam lily lisa luca lucas lucia lucy luis lukas maria marie mary maya "
    "mehmet mia michael mohammed muhammad nina noah olga oliver olivia omar pablo paul pedro peter pierre priya rahul "
    "raj sam sara sarah sofia sophia sophie thomas tim tom wei william yuki yusuf zoe анна иван мария ольга"
)
_ADDRESS = re.compile(r"\S+@\S+\.\S+|(mr|mrs|ms|miss|dr|prof|herr|frau|mme|sra?)\.? \w.*|[a-z]{1,8}\d{5,}", re.I)
_SURNAME_FIRST = re.compile(r"[^\d,]+, [^\d,]+")
#: A class has more pupils than this, and a list of months, grades or subjects seldom has more entries.
_A_CROWD = 12
#: The set answers of a questionnaire are shorter than this.
_WORDS_IN_A_SENTENCE = 8
#: Marks and years have fewer digits.
_DIGITS_IN_AN_ID = 5
#: The share of a roll that must look like "Given Family". The rest allows for names such as "de la Cruz".
_MOSTLY_FULL_NAMES = 0.8


def is_personal(column: Profile, is_first: bool) -> bool:
    """`is_first` says that it leads the table, which is where a row's subject is usually given."""
    words = plain_words(column.heading)
    is_of_a_thing = not THING.isdisjoint(words)
    if not column.categories:
        return not is_of_a_thing and _numbers_people(column, words, is_first)
    if all(map(is_grade, column.categories)):  # as in "Student: yes"
        return False
    if _holds_people(column.categories):
        return True
    if is_of_a_thing:
        return False
    return heads_people(column.heading) or _is_a_roll(column, is_first)


def _numbers_people(column: Profile, words: list[str], is_first: bool) -> bool:
    values = np.unique(column.known)
    if len(values) < 3 or (values % 1).any():
        return False
    if means_a_person(words):  # further along, "Teacher" may well head the teacher's mark
        return is_first or not set(words) <= PERSON
    is_issued_in_turn = values[0] >= 10 ** (_DIGITS_IN_AN_ID - 1) and np.ptp(values) < values[0] / 10
    return bool(is_first and is_issued_in_turn and len(values) > _A_CROWD)


def _holds_people(values: tuple[str, ...]) -> bool:
    """Whatever the heading: addresses, titles, "Surname, Given", or common given names."""
    marked = sum(
        bool(_ADDRESS.fullmatch(value) or (_SURNAME_FIRST.fullmatch(value) and value.istitle())) for value in values
    )
    named = sum(not _GIVEN_NAMES.isdisjoint(plain_words(value)[:2]) for value in values)
    return 2 * marked > len(values) or (named > 1 and 3 * named >= len(values))


def _is_a_roll(column: Profile, is_first: bool) -> bool:
    """Many values with a like share of the rows: full names anywhere, or anything that leads the table."""
    shares = np.bincount(column.known.astype(int)) / len(column.known)
    effective_count = 1 / (shares**2).sum()
    if effective_count < _A_CROWD + 0.5:
        return False
    full_names = sum(bool(re.fullmatch(r"\D+ \D+", value)) and value.istitle() for value in column.categories)
    return is_first or full_names > _MOSTLY_FULL_NAMES * len(column.categories)


def is_prose(column: Profile) -> bool:
    """Comments that are pasted into many rows still tell of people, unlike the few set answers of a questionnaire."""
    is_long = any(len(value.split()) >= _WORDS_IN_A_SENTENCE for value in column.categories)
    headed = {"comment", "comments", "feedback", "remarks", "notes", "kommentar", "bemerkung", "observaciones"}
    is_headed_so = not headed.isdisjoint(plain_words(column.heading))
    has_phrases = any(len(value.split()) > 2 for value in column.categories)
    return (is_headed_so and has_phrases) or (is_long and len(column.categories) > _A_CROWD)
