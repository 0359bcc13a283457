"""Offspring selection: a child earns its place in the next generation by beating its parents.

The scheme is that of Affenzeller and Wagner (2004), with gender-specific parent selection.
Losses are minimised.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, inf
from typing import Generic, Protocol, TypeVar

import numpy as np

Individuals = TypeVar("Individuals")


class Breeder(Protocol[Individuals]):
    """Makes and scores children. The loop never looks inside a collection of individuals."""

    def breed(
        self, parents: Individuals, first: np.ndarray, second: np.ndarray, to_beat: np.ndarray
    ) -> tuple[Individuals, np.ndarray]:
        """A child of each pair of positions in `parents`, and its loss.

        Scoring may stop once a child's loss cannot fall below `to_beat`: any loss at or above it
        will then do. NaN counts as infinite. The next call may reuse the children's memory.
        """
        ...

    def take(self, individuals: Individuals, positions: np.ndarray) -> Individuals:
        """A copy of some individuals."""
        ...

    def join(self, parts: Sequence[Individuals]) -> Individuals: ...


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Which children are admitted, and when the search ends. The defaults are strict selection.

    Attributes:
        batch_size: The most children that are bred in one call.
        success_ratio: The share of places that only successful children may fill.
        comparison_factor: A child must beat its worse parent at 0, and its better parent at 1.
        max_pressure: The children examined for each place at which a generation is the last.
        elites: How many of the best parents replace the worst children.
        max_evaluations: A limit that is never passed, unless by the first population alone.
    """

    batch_size: int
    success_ratio: float = 1.0
    comparison_factor: float = 1.0
    max_pressure: float = 100.0
    elites: int = 1
    max_generations: int = 1000
    max_evaluations: int | None = None


@dataclass(frozen=True, eq=False)
class Generation(Generic[Individuals]):
    """A population, the pressure that it took to fill, and all evaluations so far."""

    number: int
    individuals: Individuals
    losses: np.ndarray
    pressure: float
    n_evaluations: int


def evolve(
    breeder: Breeder[Individuals],
    individuals: Individuals,
    losses: np.ndarray,
    rules: Rules,
    rng: np.random.Generator,
) -> Iterator[Generation[Individuals]]:
    """Yield the first population, as generation 0, and each later one. None is kept."""
    generation = Generation(0, individuals, _nan_as_worst(losses), 0.0, len(losses))
    yield generation
    while (
        generation.pressure < rules.max_pressure
        and generation.number < rules.max_generations
        and generation.n_evaluations < (rules.max_evaluations or inf)
    ):
        generation = _next_generation(breeder, generation, rules, rng)
        yield generation


def roulette_wheel(losses: np.ndarray) -> np.ndarray:
    """Cumulative chances, in proportion to how far each loss lies below the worst finite one."""
    finite = np.isfinite(losses)
    weights = np.zeros(len(losses))
    if finite.any():
        weights[finite] = losses[finite].max() - losses[finite]
    if not weights.any():
        weights[finite if finite.any() else ...] = 1
    wheel = np.cumsum(weights / weights.max())
    return wheel / wheel[-1]


def success_bar(first: np.ndarray, second: np.ndarray, comparison_factor: float) -> np.ndarray:
    """The loss that a child of parents with these losses must be strictly below."""
    better, worse = np.minimum(first, second), np.maximum(first, second)
    if comparison_factor == 1:
        return better
    with np.errstate(invalid="ignore"):
        return _nan_as_worst(worse - comparison_factor * (worse - better))


def _next_generation(
    breeder: Breeder[Individuals],
    parents: Generation[Individuals],
    rules: Rules,
    rng: np.random.Generator,
) -> Generation[Individuals]:
    size, wheel = len(parents.losses), roulette_wheel(parents.losses)
    most_examined = ceil(rules.max_pressure * size)
    places, places_for_failures = size, size - ceil(rules.success_ratio * size - 1e-9)
    examined, n_evaluations = 0, parents.n_evaluations
    parts = []
    while places and (budget := (rules.max_evaluations or inf) - n_evaluations):
        # Breed as many as should fill the places at the rate so far, so that few are wasted.
        wanted = places * (examined + 1) // (size - places + 1)
        patience = most_examined - examined
        count = int(min(rules.batch_size, budget, wanted, patience if patience > 0 else places))
        first = np.searchsorted(wheel, rng.random(count), side="right")
        second = rng.integers(size, size=count)
        bar = success_bar(parents.losses[first], parents.losses[second], rules.comparison_factor)
        tolerated = places_for_failures if patience > 0 else places
        # A failure that may be admitted needs its true loss.
        to_beat = np.full(count, inf) if tolerated else bar
        children, losses = breeder.breed(parents.individuals, first, second, to_beat)
        failed = ~(losses < bar)
        admitted = np.flatnonzero(~failed | (np.cumsum(failed) <= tolerated))[:places]
        if len(admitted):
            parts.append((breeder.take(children, admitted), _nan_as_worst(losses[admitted])))
        places -= len(admitted)
        places_for_failures -= int(failed[admitted].sum())
        examined += count if places else int(admitted[-1]) + 1
        n_evaluations += count
    individuals, losses = _with_elites(breeder, parents, parts, max(rules.elites, places))
    return Generation(parents.number + 1, individuals, losses, examined / size, n_evaluations)


def _with_elites(
    breeder: Breeder[Individuals],
    parents: Generation[Individuals],
    parts: list[tuple[Individuals, np.ndarray]],
    n_elites: int,
) -> tuple[Individuals, np.ndarray]:
    """The best parents, then the best of the admitted children up to the population's size."""
    elites = np.argsort(parents.losses, kind="stable")[:n_elites]
    parts = [(breeder.take(parents.individuals, elites), parents.losses[elites]), *parts]
    losses = np.concatenate([losses for _, losses in parts])
    children = len(elites) + np.argsort(losses[len(elites) :], kind="stable")
    kept = np.concatenate([np.arange(len(elites)), children])[: len(parents.losses)]
    return breeder.take(breeder.join([part for part, _ in parts]), kept), losses[kept]


def _nan_as_worst(losses: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(losses), inf, losses).astype(float)
