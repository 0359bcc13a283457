"""The templates beside this module, filled in."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from evomarker.model.export import SIGNATURE
from evomarker.model.reading import rules


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader(__package__),
        autoescape=select_autoescape(["html.jinja"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, **values: Any) -> str:
    return (
        _environment()
        .get_template(f"{template}.jinja")
        .render(values, signature=SIGNATURE, rules=rules)
    )
