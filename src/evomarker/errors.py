"""Errors that the user can mend. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvomarkerError(ValueError):
    """Something in the user's input stops the work. The message gives the remedy."""


class DataError(EvomarkerError):
    """A table cannot be read, or cannot support the analysis."""


class ConfigError(EvomarkerError):
    """A setting is unknown, out of range or at odds with another."""


class ModelFileError(EvomarkerError):
    """A model file is damaged, or comes from a newer release."""


class StudyFolderError(EvomarkerError):
    """A folder does not hold the study that was asked for."""


def first_line(error: Exception) -> str:
    """Below the first line of its message, a library may print patients' rows."""
    return str(error).strip().partition("\n")[0]


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggest(typed: object, valid: Iterable[object]) -> str:
    """A sentence that offers the valid name nearest to a mistyped one, or else lists them."""
    by_folded = {str(name).casefold(): str(name) for name in valid}
    nearest = get_close_matches(str(typed).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values(), most=30)}."
