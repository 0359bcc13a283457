"""Distances of 64 patients at once, held as one value that stays in the vector registers.

Numba vectorises only innermost loops, and then sends every running total through memory. Plain
loops took 1.6 to 4 times as long for nearest neighbours, and 1.2 to 2.5 for the Gaussian kernel.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from evomarker.compiled import INLINED, aligned, kernel

LANES = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def in_blocks(points: np.ndarray) -> np.ndarray:
    """(patients, features) as (blocks, features, lanes). Spare lanes repeat the first patients."""
    rows = np.arange(len(points) + -len(points) % LANES).reshape(-1, LANES)
    blocks = aligned(len(rows), points.shape[1], LANES)
    blocks[:] = points.take(rows, axis=0, mode="wrap").transpose(0, 2, 1)
    return blocks


@kernel(**INLINED)
def add_distances(total: Any, block: np.ndarray, point: np.ndarray) -> Any:
    """Add each lane's squared distance from a point. Twins are at exactly zero."""
    for feature in range(len(block)):
        total = _add_squared_gap(total, load(block[feature]), point[feature])
    return total


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("Lanes")


def _address(context: Any, builder: Any, signature: Any, given: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, given[0])
    return builder.bitcast(array.data, _VECTOR.as_pointer())


@intrinsic
def zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


@intrinsic
def load(_: Any, array: Any) -> Any:
    """The first 64 numbers of a contiguous array."""
    return _LANES(array), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(_: Any, array: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[1], _address(context, builder, signature, given), align=4)

    return types.void(array, lanes), emit


@intrinsic
def _add_squared_gap(_: Any, total: Any, lanes: Any, number: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), given[2], ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        gap = builder.fsub(given[1], spread)
        square = builder.fmul(gap, gap, flags=["contract"])
        return builder.fadd(given[0], square, flags=["contract"])

    return _LANES(total, lanes, types.float32), emit


@intrinsic
def lesser(_: Any, one: Any, other: Any) -> Any:
    return _LANES(one, other), lambda _, b, __, pair: b.select(b.fcmp_ordered("<", *pair), *pair)


@intrinsic
def greater(_: Any, one: Any, other: Any) -> Any:
    return _LANES(one, other), lambda _, b, __, pair: b.select(b.fcmp_ordered(">", *pair), *pair)


@intrinsic
def at_most(_: Any, lanes: Any, bounds: Any) -> Any:
    """A bit for each lane that does not exceed its bound."""

    def emit(_: Any, builder: Any, __: Any, pair: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered("<=", *pair), ir.IntType(LANES))

    return types.int64(lanes, bounds), emit


@intrinsic
def lowest_lane(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return types.int64(bits), lambda _, b, __, given: b.cttz(given[0], ir.IntType(1)(0))
