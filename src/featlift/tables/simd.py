"""Primitives that Numba does not turn into single instructions by itself."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from featlift.jit import compiled

LANES = 8

f32 = np.float32
u64 = np.uint64  # Unsigned indices spare Numba its test for negative ones.


def _add_lanes(_context: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """`target[at] += source[start]`, for C-ordered float32 arrays of (any, LANES)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(array: int, row: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            rows = builder.bitcast(data, ir.VectorType(ir.FloatType(), LANES).as_pointer())
            return builder.gep(rows, [context.cast(builder, arguments[row], signature.args[row], types.intp)])

        into = address(0, 1)
        total = builder.fadd(builder.load(into, align=4), builder.load(address(2, 3), align=4))
        builder.store(total, into, align=4)

    return types.void(target, at, source, start), generate


def _lowest_bit(_context: Any, word: Any) -> Any:
    """The place of the lowest set bit of a 64-bit word."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(word), generate


add_lanes: Any = intrinsic(_add_lanes)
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
