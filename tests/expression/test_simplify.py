from functools import reduce
from itertools import product

import numpy as np
import pytest

from evomarker.expression.nodes import Constant, Defined, Feature, apply, features_of, walk
from evomarker.expression.operators import OPERATORS
from evomarker.expression.printing import infix
from evomarker.expression.simplify import simplify, simplify_rule
from evomarker.model.scorer import evaluate

a, b, c = MARKERS = tuple(map(Feature, "abc"))


def random_node(rng, operators, leaves, depth):
    if depth == 0 or rng.random() < 0.15:
        return leaves[rng.integers(len(leaves))]
    operator = OPERATORS[operators[rng.integers(len(operators))]]
    arity = operator.arity + (operator.chains and rng.random() < 0.2)
    arguments = (random_node(rng, operators, leaves, depth - 1) for _ in range(arity))
    return apply(operator.name, *arguments)


def on_grid(node, markers, values):
    grid = np.array(list(product(values, repeat=len(markers))), dtype=float)
    return np.broadcast_to(evaluate(node, dict(zip(markers, grid.T, strict=True))), len(grid))


@pytest.mark.parametrize(
    ("node", "text"),
    [
        (apply("add", apply("mul", 2, a), apply("sub", a, apply("mul", 2, 3))), "3 * a - 6"),
        (apply("mean", apply("neg", a), apply("mul", b, 4)), "-0.5 * a + 2 * b"),
        (apply("div", apply("mul", 6, a), apply("mul", b, 2)), "3 * a / b"),
        (apply("mul", apply("sub", apply("mul", 2, a), 6), b), "2 * (a - 3) * b"),
        (apply("sub", a, a), "0"),
        (apply("gt", apply("sub", 6, apply("mul", 2, a)), 0), "a < 3"),
        (apply("lt", apply("mul", 2, a), apply("mul", 8, b)), "a < 4 * b"),
        (apply("if", apply("gt", 2, 1), a, apply("log", b)), "a"),
        (apply("if", apply("sub", a, 2), b, c), "if(a > 2, b, c)"),
        (apply("not", apply("not", a)), "a > 0"),
        (apply("if", apply("if", apply("gt", a, 5), -12, 7), b, c), "if(a <= 5, b, c)"),
    ],
)
def test_shortens(node, text):
    assert infix(simplify(node)) == text


@pytest.mark.parametrize(
    ("node", "text"),
    [
        (apply("div", a, a), "a / a"),
        (apply("div", a, apply("sub", b, b)), "a / 0"),
        (apply("mul", 0, apply("log", a)), "0 * ln(a)"),
        (apply("sub", Defined("t"), Defined("t")), "0 * t"),
        (apply("log", apply("sub", 1, 1)), "ln(0)"),
        (apply("if", apply("log", a), b, b), "if(ln(a), b, b)"),
        (apply("or", b, apply("and", b, apply("log", a))), "b OR (b AND ln(a))"),
    ],
)
def test_keeps_what_may_be_undefined(node, text):
    assert infix(simplify(node)) == text


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (apply("not", apply("not", a)), "a"),
        (apply("and", a, apply("not", a)), "0"),
        (apply("or", b, apply("or", a, apply("not", a))), "1"),
        (apply("or", a, apply("and", a, b)), "a"),
        (apply("or", a, apply("and", apply("not", a), b)), "a OR b"),
        (apply("or", apply("and", a, b), apply("and", a, apply("not", b))), "a"),
        (apply("not", apply("or", apply("gt", a, 2), apply("not", b))), "a <= 2 AND b"),
    ],
)
def test_shortens_rules(rule, text):
    assert infix(simplify_rule(rule)) == text


def test_a_random_rule_keeps_its_truth_table_and_never_gains_a_condition():
    rng, genes = np.random.default_rng(0), tuple(map(Feature, "abcde"))
    for _ in range(400):
        rule = random_node(rng, ["and", "or", "not"], genes, 5)
        short = simplify_rule(rule)
        assert (on_grid(short, genes, [0, 1]) == on_grid(rule, genes, [0, 1])).all()
        assert sum(part in genes for part in walk(short)) <= sum(p in genes for p in walk(rule))


def test_a_rule_too_large_for_one_truth_table_is_simplified_in_parts():
    genes = [Feature(f"g{index}") for index in range(60)]
    parts = [apply("or", gene, apply("and", gene, a)) for gene in genes]
    rule = reduce(lambda left, right: apply("and", left, right), parts)
    assert features_of(simplify_rule(rule)) == tuple(genes)


@pytest.mark.parametrize(
    ("operators", "values"),
    [
        # Small powers of two round nowhere, so ties and zeros must come out exactly.
        ("add sub mul div neg mean min max square gt lt le and or not if", [-2, 0, 1, 4]),
        (" ".join(OPERATORS), [-1.37, 0, 0.61, 2.93]),
    ],
)
def test_a_random_expression_keeps_its_values_and_where_it_is_undefined(operators, values):
    rng = np.random.default_rng(0)
    leaves = [*MARKERS, *MARKERS, *map(Constant, [0.0, 1.0, -1.0, 2.0, -0.5])]
    for _ in range(1000):
        node = random_node(rng, operators.split(), leaves, 3)
        short = simplify(node)
        np.testing.assert_allclose(
            on_grid(short, MARKERS, values),
            on_grid(node, MARKERS, values),
            rtol=1e-7,
            atol=1e-9,
            err_msg=f"{infix(node)} became {infix(short)}",
        )


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: apply("add", apply("mul", inner, a, 1.5), b),
        lambda inner: apply("sub", apply("div", inner, a), apply("mul", 2, b)),
        lambda inner: apply("div", a, apply("mean", b, inner)),
        lambda inner: apply("if", apply("sub", inner, c), a, b),
        lambda inner: apply("and", apply("sub", inner, c), a),
    ],
)
def test_the_deepest_trees_take_no_exponential_time(wrap):
    node = reduce(lambda inner, _: wrap(inner), range(49), c)
    values = [-1.37, 0.61]
    expected = on_grid(node, MARKERS, values)
    np.testing.assert_allclose(on_grid(simplify(node), MARKERS, values), expected)
