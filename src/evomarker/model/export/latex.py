"""The model as a LaTeX document, whose equations and table can be lifted into a paper."""

import unicodedata

from evomarker.expression.describe import decision, marker_table, notes
from evomarker.expression.nodes import Constant, Defined
from evomarker.expression.operators import OPERATORS
from evomarker.expression.printing import Leaf, Notation, number, printable
from evomarker.model.bedside.effects import effects_cells, effects_data, effects_note
from evomarker.model.card import NOTICE, PREVALENCE_NOTE, card_rows, title
from evomarker.model.export.program import spellings
from evomarker.model.export.rendering import render
from evomarker.model.model import Model

_SPECIAL = {
    **{letter: "\\" + letter for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
# These keep their binding, as they are still written between or before their arguments.
_INFIX = ("mul", "and", "or", "not")


def write(model: Model) -> str:
    notation = _notation()
    equations = [(_text(name), notation.summands(node)) for name, node in model.score_equations]
    for name, node in model.risk_equations:
        terms = notation.summands(node)
        equations.append((_text(name), terms if len(terms) > 2 else [" ".join(terms)]))
    effects = effects_data(model)
    cells = {} if effects.empty else effects_cells(effects)
    return render(
        "latex",
        escaped=escaped,
        title=title(model),
        equations=equations,
        sentences=[decision(model), *notes(model)],
        markers=marker_table(model),
        effects=[list(cells), *zip(*cells.values(), strict=True)] if cells else [],
        effects_note=effects_note(model),
        card=card_rows(model),
        notices=[PREVALENCE_NOTE, NOTICE],
    )


def escaped(text: str) -> str:
    return "".join(map(_letter, printable(text)))


def _letter(letter: str) -> str:
    if letter not in _GREEK:
        return _SPECIAL.get(letter, letter)
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return rf"\ensuremath{{\{name.capitalize() if letter.isupper() else name.lower()}}}"


def _text(name: str) -> str:
    return rf"\text{{{escaped(name)}}}"


def _notation() -> Notation:
    written = dict(spellings({name: operator.latex for name, operator in OPERATORS.items()}))
    written |= {name: (OPERATORS[name].latex, OPERATORS[name].binding) for name in _INFIX}
    return Notation(written, _leaf, r"\left({}\right)")


def _leaf(node: Leaf) -> str:
    """Markers are in a sans-serif face, so that the hyphen of CA-125 is not taken for a minus."""
    if isinstance(node, Constant):
        digits, _, exponent = number(node.value).partition("e")
        return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits
    if isinstance(node, Defined):
        return _text(node.name)
    name = rf"\textsf{{{escaped(node.marker)}}}"
    if node.missing:
        return rf"\left[{name} \text{{ is missing}}\right]"
    return name if node.level is None else rf"\left[{name} = {_text(node.level)}\right]"
