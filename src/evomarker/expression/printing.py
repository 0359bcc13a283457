"""Expressions as text. Numbers are printed in full, so the text is the model."""

from evomarker.expression.nodes import Apply, Constant, Defined, Feature, Node
from evomarker.expression.operators import OPERATORS, Binding

_RESERVED = {"AND", "OR", "NOT", "score", "risk"}


def number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def marker_name(name: str) -> str:
    """The name as typed, in brackets where it could be taken for arithmetic."""
    if name.isidentifier() and name not in _RESERVED:
        return name
    return "[" + name.replace("]", "]]") + "]"


def infix(node: Node) -> str:
    if not isinstance(node, Apply):
        return _leaf(node)
    operator = OPERATORS[node.operator]
    parts = [_argument(node, position) for position in range(len(node.arguments))]
    if not operator.chains:
        return operator.text.format(*parts)
    text = parts[0]
    for part in parts[1:]:
        subtracts = node.operator == "add" and part.startswith("-")
        text += f" - {part[1:]}" if subtracts else operator.text.format("", part)
    return text


def lisp(node: Node) -> str:
    if not isinstance(node, Apply):
        return _leaf(node)
    head = OPERATORS[node.operator].text.partition("(")[0].format("", "").strip()
    return f"({head} {' '.join(map(lisp, node.arguments))})"


def _leaf(node: Feature | Constant | Defined) -> str:
    if isinstance(node, Constant):
        return number(node.value)
    if isinstance(node, Defined):
        return node.name
    name = marker_name(node.marker)
    if node.missing:
        return f"missing({name})"
    return name if node.level is None else f"({name} = {node.level!r})"


def _argument(parent: Apply, position: int) -> str:
    child = parent.arguments[position]
    outer = OPERATORS[parent.operator].binding
    if not isinstance(child, Apply) or outer is Binding.CALL:
        return infix(child)
    inner = OPERATORS[child.operator].binding
    reads_left_to_right = (
        position == 0 and inner is outer and outer in (Binding.SUM, Binding.PRODUCT)
    )
    negated_comparison = outer is Binding.NOT and inner is Binding.COMPARISON
    bare = (inner > outer or reads_left_to_right) and not negated_comparison
    return infix(child) if bare else f"({infix(child)})"
