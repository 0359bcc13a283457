"""Which diagnoses a list of ICD codes, code ranges and names covers."""

import re
from collections.abc import Sequence

import numpy as np

from evomarker.data.formats.raw_table import folded
from evomarker.errors import ConfigError

_CODE = r"(?:[a-z]\d[0-9a-z]|\d{1,3}(?=\D|$)|\d{3})(?:\.|,(?=\d))?[0-9a-z]{0,4}"
_ENTRY = re.compile(rf"({_CODE})(?: ?[-–] ?({_CODE}))?")
# A cell may hold several codes, each perhaps followed by its title or a flag.
_IN_CELL = re.compile(rf"(?:^|[;|/] ?|, |,(?=[a-z]))({_CODE})(?![0-9a-z])")
# What is typed around a code: its system's name, or a space after its letter, as in C 50.9.
_PADDING = re.compile(r"^icd[- ]?(?:9|10)(?:[- ]?[cg]m)?[:/ ]+|(?<=\b[a-z]) (?=\d\d)")


def _undotted(code: str) -> str:
    """A spreadsheet turns ICD-9's 017.4 into 17.4, which must not be taken for 174."""
    category, *detail = re.split(r"[.,]", code)
    return "".join([category.zfill(3), *detail])


def covered(diagnoses: Sequence[str], entries: Sequence[str]) -> np.ndarray:
    """Whether each diagnosis falls under an entry such as C50, C43-C44, 174-175 or "stroke".

    A code covers its subcodes, with or without dots. Other entries must match the whole name.
    """
    names = {folded(entry) for entry in entries}
    ranges = []
    for entry in entries:
        if match := _ENTRY.fullmatch(folded(entry)):
            low, high = _undotted(match[1]), _undotted(match[2] or match[1])
            if low[: len(high)] > high or low[0].isdigit() != high[0].isdigit():
                raise ConfigError(f"{entry!r} is not a range of codes. Write one as C43-C44.")
            ranges.append((low, high))

    def is_covered(text: str) -> bool:
        bare = _PADDING.sub("", text)
        codes = map(_undotted, _IN_CELL.findall(bare)) if _IN_CELL.match(bare) else ()
        return text in names or any(
            low <= code and code[: len(high)] <= high for code in codes for low, high in ranges
        )

    return np.array([is_covered(folded(text)) for text in diagnoses], bool)
