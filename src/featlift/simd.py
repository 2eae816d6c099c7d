"""Primitives that Numba does not turn into single instructions by itself."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from featlift.jit import compiled

LANES = 8

f32 = np.float32
u64 = np.uint64  # Unsigned indices spare Numba its test for negative ones.


_ROW = ir.VectorType(ir.FloatType(), LANES)


def _data(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    return context.make_array(signature.args[place])(context, builder, arguments[place]).data


def _row_at(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    """The address of a row of a C-ordered float32 array of (any, LANES). Its number is the next argument."""
    rows = builder.bitcast(_data(context, builder, signature, arguments, place), _ROW.as_pointer())
    number = context.cast(builder, arguments[place + 1], signature.args[place + 1], types.intp)
    return builder.gep(rows, [number])


def _add_lanes(_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """`target[at] += source[start]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into, added = (_row_at(context, builder, signature, arguments, place) for place in (0, 2))
        builder.store(builder.fadd(builder.load(into, align=4), builder.load(added, align=4)), into, align=4)

    return types.void(target, at, source, start), generate


def _drain_lanes(_context: Any, sums: Any, at: Any, source: Any, start: Any, places: Any, count: Any) -> Any:
    """Move the rows `source[start + places[:count]]` into running `sums[at:]`, and leave zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into, rows = (_row_at(context, builder, signature, arguments, place) for place in (0, 2))
        offsets = _data(context, builder, signature, arguments, 4)
        total = cgutils.alloca_once_value(builder, _ROW(None))
        with cgutils.for_range(builder, arguments[5]) as loop:
            row = builder.gep(rows, [builder.load(builder.gep(offsets, [loop.index]))])
            builder.store(builder.fadd(builder.load(total), builder.load(row, align=4)), total)
            builder.store(_ROW(None), row, align=4)
            builder.store(builder.load(total), builder.gep(into, [loop.index]), align=4)

    return types.void(sums, at, source, start, places, types.intp), generate


def _lowest_bit(_context: Any, word: Any) -> Any:
    """The place of the lowest set bit of a 64-bit word."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(word), generate


add_lanes: Any = intrinsic(_add_lanes)
drain_lanes: Any = intrinsic(_drain_lanes)
lowest_bit: Any = intrinsic(_lowest_bit)


@compiled
def exp_negative(x: Any) -> Any:
    """exp(-x) for x >= 0, to float32 precision. It stops at 2^-40, since subnormal products are slow."""
    power = -min(x * f32(1.442695041), f32(40))
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(0.6931471806)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * series)))
    return series * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(f32)
