"""Sections as one self-contained page, with its figures and tables as files beside it."""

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


def write_document(out: Path, title: str, subtitle: str, sections: Sequence[Section]) -> Path:
    """Write report.html, figures/ and tables/ in `out`. Empty sections are left out."""
    sections = [one for one in sections if one.blocks]
    for block in (block for one in sections for block in one.blocks):
        if isinstance(block, Figure):
            write_atomically(out / layout.FIGURES / f"{block.name}.svg", block.svg)
        elif isinstance(block, Table):
            write_csv(block.data, out / layout.TABLES / f"{block.name}.csv")
    page = _template().render(title=title, subtitle=subtitle, sections=sections, notice=NOTICE)
    write_atomically(out / layout.REPORT, page.encode())
    return out / layout.REPORT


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
