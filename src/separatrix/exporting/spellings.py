"""Text levels that a reader of CSV files may have turned into booleans, numbers or dates."""

import re
from collections.abc import Iterable

_WORDS = {True: ("true", "t", "yes", "y", "on", "1"), False: ("false", "f", "no", "n", "off", "0")}


def boolean_levels(levels: Iterable[object]) -> dict[bool, str]:
    """Return the level that true and false each stand for, where there is exactly one."""
    texts = [level for level in levels if isinstance(level, str)]
    found = {
        value: [text for text in texts if text.strip().lower() in words]
        for value, words in _WORDS.items()
    }
    return {value: own[0] for value, own in found.items() if len(own) == 1}


def numeric_levels(levels: Iterable[str]) -> list[str]:
    """Return the levels that might be how a database writes a number, a date or a time."""
    return [level for level in levels if re.fullmatch(r"-?[0-9][-+0-9:.e ]*", level)]


def integers_keep_their_spelling(levels: Iterable[str]) -> bool:
    """Whether some levels are whole numbers, and none is written like 007, +7 or 7.0."""
    whole = [level for level in levels if re.fullmatch(r"\s*[-+]?[0-9]+(\.0*)?\s*", level)]
    return bool(whole) and all(re.fullmatch(r"0|-?[1-9][0-9]*", level) for level in whole)
