"""The genetic algorithm: DEAP's operators under offspring selection."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, compress, starmap
from typing import NamedTuple

import numpy as np
from deap import tools

from evomarker.evolution.offspring_selection import Rules, evolve
from evomarker.learners.panel.evaluator import Evaluator
from evomarker.learners.panel.space import Space

# The bits that a mutation flips on average, and its deviation as a share of a gene's range.
_FLIPS = 2
_GENE_STEP = 0.1
_BLEND = 0.5
_GLOBAL_RANDOM = threading.Lock()


class Genome(NamedTuple):
    """The optional markers whose bit is on, and each hyperparameter's position from 0 to 1."""

    markers: frozenset[int]
    genes: tuple[float, ...]


@dataclass(frozen=True)
class PanelBreeder:
    """Makes and scores genomes. No child is empty or over the cap.

    Under a cap, the operators see only the bits that matter: those that a parent has on, and a
    few newcomers. Breeding then costs the same for 20,000 genes as for 20.
    """

    space: Space
    evaluator: Evaluator
    initial_share: float
    mutation_rate: float
    rng: np.random.Generator

    def first_population(self, size: int) -> tuple[list[Genome], np.ndarray]:
        """The first population, and its fitness."""
        with _seeded_global_random(self.rng):
            genomes = [self._random_genome() for _ in range(size)]
        return genomes, self._score(genomes, np.full(size, np.inf))

    def breed(
        self, parents: list[Genome], first: np.ndarray, second: np.ndarray, to_beat: np.ndarray
    ) -> tuple[list[Genome], np.ndarray]:
        mothers, fathers = self.take(parents, first), self.take(parents, second)
        with _seeded_global_random(self.rng):
            children = list(map(self._child, mothers, fathers))
        return children, self._score(children, to_beat)

    def take(self, individuals: list[Genome], positions: np.ndarray) -> list[Genome]:
        return [individuals[position] for position in positions.tolist()]

    def join(self, parts: Sequence[list[Genome]]) -> list[Genome]:
        return list(chain.from_iterable(parts))

    def _score(self, genomes: list[Genome], to_beat: np.ndarray) -> np.ndarray:
        candidates = starmap(self.space.candidate, genomes)
        return np.array(list(map(self.evaluator.fitness, candidates, to_beat.tolist())))

    def _random_genome(self) -> Genome:
        space = self.space
        count = self.rng.binomial(len(space.optional), self.initial_share)
        if space.capped:
            markers = self._newcomers(min(count, space.room))
        else:
            markers = frozenset(random.sample(space.optional, count))
        return self._repaired(markers, [random.random() for _ in space.hyperparameters])

    def _child(self, mother: Genome, father: Genome) -> Genome:
        markers, genes = mother.markers, list(mother.genes)
        if markers != father.markers:
            loci = self._loci(markers, father.markers)
            bits = _crossed(_bits(markers, loci), _bits(father.markers, loci))
            markers = frozenset(compress(loci, bits))
        if mother.genes != father.genes:
            tools.cxBlend(genes, list(father.genes), _BLEND)
        # Small panels soon converge, and then only mutation can bring in another marker.
        stuck = self.space.capped and markers in (mother.markers, father.markers)
        if stuck or random.random() < self.mutation_rate:
            newcomers = self._newcomers(len(markers) + 1) if self.space.capped else markers
            if loci := self._loci(markers, newcomers):
                (bits,) = tools.mutFlipBit(_bits(markers, loci), min(_FLIPS / len(loci), 0.5))
                markers = frozenset(compress(loci, bits))
            tools.mutGaussian(genes, 0, _GENE_STEP, indpb=0.5)
        return self._repaired(markers, genes)

    def _loci(self, some: frozenset[int], others: frozenset[int]) -> Sequence[int]:
        return sorted(some | others) if self.space.capped else self.space.optional

    def _newcomers(self, count: int) -> frozenset[int]:
        return frozenset(self.space.promising([random.random() for _ in range(count)]))

    def _repaired(self, markers: frozenset[int], genes: list[float]) -> Genome:
        if len(markers) > self.space.room:
            markers = frozenset(random.sample(sorted(markers), self.space.room))
        elif not markers and not self.space.forced:
            markers = frozenset([random.choice(self.space.optional)])
        return Genome(markers, tuple([min(max(gene, 0.0), 1.0) for gene in genes]))


def search_by_ga(breeder: PanelBreeder, size: int, rules: Rules) -> dict[str, list[float]]:
    """Evolve a population of this size, and return the curves. The evaluator holds the winner."""
    evaluator, records = breeder.evaluator, []
    first = breeder.first_population(min(size, rules.max_evaluations or size))
    for generation in evolve(breeder, *first, rules, breeder.rng):
        sizes = [len(genome.markers) for genome in generation.individuals]
        records.append(
            {
                "best_fitness": evaluator.best_fitness,
                "best_pick": evaluator.best_pick,
                "mean_fitness": float(generation.losses.mean()),
                "mean_markers": len(breeder.space.forced) + sum(sizes) / len(sizes),
                "selection_pressure": generation.pressure,
                "evaluations": evaluator.n_evaluations,
                "panels_fitted": evaluator.n_fitted,
            }
        )
    return {name: [float(record[name]) for record in records] for name in records[0]}


def _bits(markers: frozenset[int], loci: Sequence[int]) -> list[bool]:
    return list(map(markers.__contains__, loci))


def _crossed(first: list[bool], second: list[bool]) -> list[bool]:
    """Uniform, one-point or two-point crossover, with equal chances."""
    kind = random.randrange(3)
    if kind == 0 or len(first) < 2:
        return tools.cxUniform(first, second, indpb=0.5)[0]
    return (tools.cxOnePoint if kind == 1 else tools.cxTwoPoint)(first, second)[0]


@contextmanager
def _seeded_global_random(rng: np.random.Generator) -> Iterator[None]:
    """DEAP draws from the `random` module. Fits in other threads wait, and the caller's state
    is put back."""
    with _GLOBAL_RANDOM:
        state = random.getstate()
        random.seed(rng.random())
        try:
            yield
        finally:
            random.setstate(state)
