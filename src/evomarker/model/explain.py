"""Why a patient got a score: the terms that add up to it."""

from collections.abc import Sequence

from evomarker.expression.nodes import Apply, Node, apply
from evomarker.expression.printing import infix
from evomarker.model.scorer import Expressions


def terms(node: Node) -> list[Node]:
    """The parts that add up to the expression."""
    if not isinstance(node, Apply) or node.operator not in ("add", "sub"):
        return [node]
    if node.operator == "sub":
        return [*terms(node.arguments[0]), apply("neg", node.arguments[1])]
    return [term for argument in node.arguments for term in terms(argument)]


def named_terms(expressions: Expressions, classes: Sequence[object]) -> list[tuple[str, Node]]:
    """Every score's terms, each under a heading of its own such as "score: 0.4 * ln(HE4)"."""
    defined, found = dict(expressions.definitions), dict[str, Node]()
    for name, score in expressions.named(classes)[len(defined) :]:
        for term in terms(score):
            heading = f"{name}: {infix(term, defined)}"
            found[heading] = apply("add", found[heading], term) if heading in found else term
    return list(found.items())
