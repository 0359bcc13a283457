"""Sections as one self-contained page, with its figures and tables as files beside it."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from evomarker.data.formats.csv_out import write_csv
from evomarker.errors import ConfigError
from evomarker.files import write_atomically
from evomarker.model.card import NOTICE
from evomarker.report.render.blocks import Block, Figure, Section, Table
from evomarker.results import layout

_SAVED = re.compile(r' data-saved="(figure|table)-([\w.-]+)">')


def write_document(out: Path, title: str, subtitle: str, sections: Sequence[Section]) -> Path:
    """Write report.html, figures/ and tables/ in `out`. Empty sections are left out."""
    sections = [one for one in sections if one.blocks]
    saved = {
        _file(out, type(block).__name__.lower(), block.name): block
        for one in sections
        for block in one.blocks
        if isinstance(block, Figure | Table)
    }
    _make_way(out, saved)
    for file, block in saved.items():
        if isinstance(block, Figure):
            write_atomically(file, block.svg)
        else:
            write_csv(block.data, file)
    page = _template().render(title=title, subtitle=subtitle, sections=sections, notice=NOTICE)
    write_atomically(out / layout.REPORT, page.encode())
    return out / layout.REPORT


def _file(out: Path, kind: str, name: str) -> Path:
    if kind == "figure":
        return out / layout.FIGURES / f"{name}.svg"
    return out / layout.TABLES / f"{name}.csv"


def _make_way(out: Path, files: Iterable[Path]) -> None:
    """Remove what the earlier page names. The folder may hold the user's own files as well."""
    page = out / layout.REPORT
    named = _SAVED.findall(page.read_bytes().decode(errors="replace")) if page.is_file() else []
    earlier = {_file(out, kind, name) for kind, name in named}
    if not any((out / name).exists() for name in (layout.STUDY, layout.SWEEP)):
        for file in [*files, *[page] * (not earlier)]:
            if file.exists() and file not in earlier:
                raise ConfigError(
                    f"{file} is not from an earlier report, and would be lost. Give another --out."
                )
    for file in earlier:
        file.unlink(missing_ok=True)


def _runs(blocks: Sequence[Block]) -> list[tuple[bool, list[Block]]]:
    """Neighbouring narrow figures, which share rows, and the blocks between them."""
    grouped = groupby(blocks, lambda block: isinstance(block, Figure) and block.narrow)
    return [(narrow, list(run)) for narrow, run in grouped]


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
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
