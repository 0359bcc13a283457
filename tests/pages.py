"""Reading what a report shows, on the page and in the terminal."""

from base64 import b64decode
from html.parser import HTMLParser
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import pandas as pd
from rich.console import Console
from studies import THREE_FOLDS

from evomarker import run_study

AWKWARD = {"CA 15-3": "<script>alert(1)</script>", "LYM%": "=1+1", "HLA-A*02": "$x_$ 体重"}


def methods_study(out, cohort, methods, *overrides):
    """A quick study of these methods, each given as the YAML of its entry."""
    entries = [f"  {name}: {entry}" for name, entry in methods.items()]
    split = [] if any(one.startswith("split=") for one in overrides) else THREE_FOLDS
    words = ["experiment=own", "tracking=none", *split, *overrides]
    with TemporaryDirectory() as conf:
        Path(conf, "experiment").mkdir()
        lines = ["# @package _global_", "methods:", *entries]
        Path(conf, "experiment", "own.yaml").write_text("\n".join(lines))
        return run_study(cohort, overrides=words, out=out, jobs=1, config_dir=conf, quiet=True)


def printed(show, *arguments, width=80, **keys):
    """With rich's markup on, as a caller's own console may have it."""
    console = Console(file=StringIO(), width=width)
    show(*arguments, console=console, **keys)
    return console.file.getvalue()


def flowing(text):
    return " ".join(text.split())


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.csv")


class Page(HTMLParser):
    """A page's tags, links, words, and the words of its figures, which must be well-formed."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.links, self.parts, self.figures = set(), [], [], []
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        self.text = flowing(" ".join(self.parts))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        if tag == "img":
            svg = ElementTree.fromstring(b64decode(self.links[-1].partition(",")[2]))
            self.figures.append(" ".join(svg.itertext()))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.parts.append(data)
