"""Finding a model's markers in a table that another laboratory has headed."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches

from evomarker.data.cells.labels import as_text
from evomarker.data.formats.raw_table import RawTable, folded

_MOST_GENES = 60_000
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])")


def find_markers(raw: RawTable, markers: Sequence[str]) -> dict[str, str]:
    """Each marker's column, whatever its letter case and spacing, where that leaves no doubt."""
    found = {marker: column for marker in markers if (column := raw.match(marker))}
    if len(found) < len(markers):
        free = set(raw.names).difference(found.values())
        columns = _by_spelling(free)
        for spelling, marker in _by_spelling(set(markers).difference(found)).items():
            if spelling in columns:
                found[marker] = columns[spelling]
    claims = Counter(found.values())
    return {
        marker: column
        for marker in markers
        if (column := found.get(marker)) and (column == marker or claims[column] == 1)
    }


def advice_on(absent: Sequence[str], raw: RawTable, taken: Collection[str]) -> str:
    """What to do about absent markers. The `taken` columns are known to be others."""
    first = as_text(raw.columns[0][:_MOST_GENES]).drop_null().to_pylist() if raw.columns else []
    if not _by_spelling(set(first)).keys().isdisjoint(_by_spelling(absent)):
        return "A matrix with genes in rows needs a table of its samples, as --clinical."
    if raw.headings_like_cells():
        return raw.hint(absent[0])
    withheld = {*taken, *raw.headings_like_ids}
    free = {folded(name): name for name in raw.names if name not in withheld}
    for marker in absent[:3]:
        if nearest := get_close_matches(folded(marker), free, n=1):
            return f"If {free[nearest[0]]!r} is {marker!r}, in the same unit, rename it."
    return "Give each marker under its name in training."


def _by_spelling(names: Collection[str]) -> dict[str, str]:
    """CA 19-9, ca19_9 and CA19.9 are one spelling, and CA199 another. Shared ones are left out."""

    def joint(gap: re.Match[str]) -> str:
        return "-" * (gap.string[gap.start() - 1].isdigit() and gap.string[gap.end()].isdigit())

    spellings = {name: _BETWEEN_WORDS.sub(joint, folded(name)) for name in names}
    counts = Counter(spellings.values())
    return {spelling: name for name, spelling in spellings.items() if counts[spelling] == 1}
