"""Sections as one self-contained page, with its figures and tables as files beside it."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from evomarker.data.csv_out import write_csv
from evomarker.expression.card import NOTICE
from evomarker.files import write_atomically
from evomarker.report.blocks import Block, Figure, Section, Table
from evomarker.results import layout

_SAVED = re.compile(r' data-saved="(figure|table)-([\w.-]+)">')


def write_document(out: Path, title: str, subtitle: str, sections: Sequence[Section]) -> Path:
    """Write report.html, figures/ and tables/ in `out`. Empty sections are left out."""
    sections = [one for one in sections if one.blocks]
    _remove_earlier_files(out)
    for block in (block for one in sections for block in one.blocks):
        if isinstance(block, Figure):
            write_atomically(out / layout.FIGURES / f"{block.name}.svg", block.svg)
        elif isinstance(block, Table):
            write_csv(block.data, out / layout.TABLES / f"{block.name}.csv")
    page = _template().render(title=title, subtitle=subtitle, sections=sections, notice=NOTICE)
    write_atomically(out / layout.REPORT, page.encode())
    return out / layout.REPORT


def _remove_earlier_files(out: Path) -> None:
    """Only those that the earlier page names: the folder may hold the user's own as well."""
    if (page := out / layout.REPORT).is_file():
        for kind, name in _SAVED.findall(page.read_bytes().decode(errors="replace")):
            folder, suffix = (
                (layout.FIGURES, "svg") if kind == "figure" else (layout.TABLES, "csv")
            )
            (out / folder / f"{name}.{suffix}").unlink(missing_ok=True)


def _runs(blocks: Sequence[Block]) -> list[tuple[bool, list[Block]]]:
    """Neighbouring narrow figures, which share rows, and the blocks between them."""
    grouped = groupby(blocks, lambda block: isinstance(block, Figure) and block.narrow)
    return [(narrow, list(run)) for narrow, run in grouped]


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("evomarker.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "kind": lambda block: type(block).__name__,
        "runs": _runs,
    }
    return environment.get_template("page.html")
