import weakref

import numpy as np
import pytest

from evomarker.evolution.offspring_selection import Rules, evolve, roulette_wheel, success_bar


class Numbers:
    """An individual is its own loss, and `change` makes a child from its better parent."""

    def __init__(self, change, stops_early=False):
        self.change, self.stops_early, self.n_bred = change, stops_early, 0

    def breed(self, parents, first, second, to_beat):
        serial = self.n_bred + np.arange(len(first))
        self.n_bred += len(first)
        children = np.minimum(parents[first], parents[second]) + self.change(serial)
        return children, np.minimum(children, to_beat) if self.stops_early else children

    def take(self, individuals, positions):
        return individuals[positions]

    def join(self, parts):
        return np.concatenate(parts)


def run(breeder, start=(0.0,) * 10, batch_size=7, **rules):
    start = np.array(start)
    rules = Rules(batch_size=batch_size, **rules)
    return list(evolve(breeder, start, start, rules, np.random.default_rng(0)))


def every_fifth_improves(serial):
    return np.where(serial % 5 == 4, -1.0, 1.0)


@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_pressure_counts_children_up_to_the_last_one_admitted(batch_size):
    breeder = Numbers(every_fifth_improves)
    last = run(breeder, batch_size=batch_size, max_generations=1, elites=0)[-1]
    assert last.pressure == 5
    assert last.losses.tolist() == [-1] * 10
    assert last.n_evaluations == 10 + breeder.n_bred


def test_ties_fail_and_the_last_generation_admits_anyone():
    _, last = run(Numbers(np.zeros_like), max_pressure=3)
    assert (last.pressure, last.n_evaluations) == (4, 50)


def test_the_success_ratio_leaves_places_for_the_first_failures():
    last = run(Numbers(every_fifth_improves), success_ratio=0.7, elites=0, max_generations=1)[-1]
    assert sorted(last.losses) == [-1] * 7 + [1] * 3
    assert last.pressure == 3.5


def test_elites_replace_the_worst_children():
    last = run(Numbers(lambda serial: 10.0 + serial), np.arange(10.0), success_ratio=0, elites=2)[
        1
    ]
    assert last.losses[:2].tolist() == [0, 1] and (last.losses[2:] >= 10).all()


@pytest.mark.parametrize("limit", [11, 37, 200])
def test_the_evaluation_limit_is_exact_and_parents_fill_the_places_left(limit):
    last = run(Numbers(every_fifth_improves), max_evaluations=limit)[-1]
    assert (last.n_evaluations, len(last.losses)) == (limit, 10)


@pytest.mark.parametrize("success_ratio", [1, 0.6])
def test_stopping_a_hopeless_child_changes_nothing(success_ratio):
    def history(stops_early):
        breeder = Numbers(lambda serial: np.sin(serial) + serial / 300, stops_early)
        return run(breeder, success_ratio=success_ratio, max_pressure=8)

    for full, stopped in zip(history(False), history(True), strict=True):
        np.testing.assert_array_equal(stopped.losses, full.losses)
        np.testing.assert_array_equal(stopped.losses, stopped.individuals)


@pytest.mark.parametrize(
    ("losses", "chances"),
    [
        ([1, 2, 4], [0.6, 0.4, 0]),
        ([3, 3], [0.5, 0.5]),
        ([np.inf, 3, 3], [0, 0.5, 0.5]),
        ([np.inf, np.inf], [0.5, 0.5]),
    ],
)
def test_the_roulette_is_windowed(losses, chances):
    np.testing.assert_allclose(
        np.diff(roulette_wheel(np.array(losses, float)), prepend=0), chances
    )


@pytest.mark.parametrize(("factor", "bars"), [(0, [5, np.inf]), (0.25, [4, np.inf]), (1, [1, 2])])
def test_the_comparison_factor_moves_the_bar_between_the_parents(factor, bars):
    assert success_bar(np.array([1, np.inf]), np.array([5, 2.0]), factor).tolist() == bars


def test_no_generation_is_kept():
    start, rules = np.zeros(10), Rules(batch_size=50, max_generations=30)
    breeder, seen = Numbers(every_fifth_improves), []
    for generation in evolve(breeder, start, start, rules, np.random.default_rng(0)):
        seen.append(weakref.ref(generation))
        assert sum(one() is not None for one in seen) == 1
    assert len(seen) == 31
