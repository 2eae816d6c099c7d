"""Vectors of float32, and other primitives that Numba does not turn into single instructions by itself.

Numba vectorises only a loop's innermost axis, so loops that keep running sums in registers spell their
vectors out. LLVM maps them to any processor. Each primitive is a Python function, which defines it and runs
under NUMBA_DISABLE_JIT, and the instructions that stand for it in a compiled loop. Arrays are float32, or
uint32 for the operators on bits, in C order, and nothing is checked.
"""

import operator
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from featlift.jit import inner

f32 = np.float32
i64 = np.int64  # Numba widens a byte before arithmetic, but plain Python must be told to.
u64 = np.uint64  # Unsigned indices spare Numba its test for negative ones.

# The numbers in a row of a histogram, on any processor.
LANES = 8
# The numbers that one step of a search compares at once.
RUNG = 16
# The numbers in a vector: one wider than the registers would spill. Python's arrays allow for the widest.
WIDEST = 16
_CHOSEN_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
WIDTH = WIDEST if "+avx512f" in _FEATURES else WIDEST // 2

_ROW_FORM, _VECTOR_FORM = (ir.VectorType(ir.FloatType(), count) for count in (LANES, WIDTH))
_BITS_FORM = ir.VectorType(ir.IntType(32), WIDTH)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="featlift.Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR_FORM)


_VECTOR, _ARRAY, _INDEX = _Vector(), types.Array, types.intp


def _primitive[Function: Callable[..., object]](
    emit: Callable[..., Any], returns: Any, *takes: Any
) -> Callable[[Function], Function]:
    """In compiled loops, stand `emit(builder, *arguments)` for a function. An array comes as its address."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, _ARRAY) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return emit(builder, *values)

    def register(definition: Function) -> Function:
        @wraps(definition)
        def signature(*given: Any) -> Any:
            return returns(*(own if kind is _ARRAY else kind for kind, own in zip(takes, given, strict=True)))

        type_callable(definition)(lambda _context: signature)
        lower_builtin(definition, *takes)(lower)
        return definition

    return register


def _load(builder: Any, numbers: Any, offset: Any, form: Any = _VECTOR_FORM) -> Any:
    return builder.load(builder.bitcast(builder.gep(numbers, [offset]), form.as_pointer()), align=4)


def _store(builder: Any, numbers: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(numbers, [offset]), vector.type.as_pointer()), align=4)


def _repeated(builder: Any, number: Any, count: int = WIDTH) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, count)(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


def _load_repeated(builder: Any, numbers: Any, offset: Any) -> Any:
    return _repeated(builder, builder.load(builder.gep(numbers, [offset])))


def _pick(comparison: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def _add_if_above(builder: Any, total: Any, amount: Any, value: Any, threshold: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", value, threshold), builder.fadd(total, amount), total)


def _each(intrinsic: str, builder: Any, vector: Any) -> Any:
    form = ir.FunctionType(_VECTOR_FORM, [_VECTOR_FORM])
    function = cgutils.get_or_insert_function(builder.module, form, f"llvm.{intrinsic}.v{WIDTH}f32")
    return builder.call(function, [vector])


def _row_start(builder: Any, row: Any) -> Any:
    return builder.mul(row, row.type(LANES))


def _add_lanes(builder: Any, target: Any, at: Any, source: Any, start: Any) -> None:
    at, start = _row_start(builder, at), _row_start(builder, start)
    total = builder.fadd(_load(builder, target, at, _ROW_FORM), _load(builder, source, start, _ROW_FORM))
    _store(builder, target, at, total)


def _drain_lanes(builder: Any, sums: Any, at: Any, source: Any, start: Any, places: Any, count: Any) -> None:
    total = cgutils.alloca_once_value(builder, _ROW_FORM(None))
    with cgutils.for_range(builder, count) as loop:
        row = _row_start(builder, builder.add(start, builder.load(builder.gep(places, [loop.index]))))
        builder.store(builder.fadd(builder.load(total), _load(builder, source, row, _ROW_FORM)), total)
        _store(builder, source, row, _ROW_FORM(None))
        _store(builder, sums, _row_start(builder, builder.add(at, loop.index)), builder.load(total))


def _count_less(builder: Any, numbers: Any, offset: Any, limit: Any) -> Any:
    vector = _load(builder, numbers, offset, ir.VectorType(ir.DoubleType(), RUNG))
    is_less = builder.fcmp_ordered("<", vector, _repeated(builder, limit, RUNG))
    return builder.ctpop(builder.zext(builder.bitcast(is_less, ir.IntType(RUNG)), ir.IntType(64)))


def _on_numbers(instruction: str, builder: Any, left: Any, right: Any) -> Any:
    return getattr(builder, instruction)(left, right, flags=["contract"])


def _on_bits(instruction: str, builder: Any, left: Any, right: Any) -> Any:
    if right.type != _VECTOR_FORM:  # The length of a shift.
        right = _repeated(builder, builder.bitcast(builder.trunc(right, ir.IntType(32)), ir.FloatType()))
    bits = getattr(builder, instruction)(
        builder.bitcast(left, _BITS_FORM), builder.bitcast(right, _BITS_FORM)
    )
    return builder.bitcast(bits, _VECTOR_FORM)


def _define_operator(
    symbol: Callable[[Any, Any], Any], emit: Callable[..., Any], takes: Any = _VECTOR
) -> None:
    def signature(left: Any, right: Any) -> Any:
        fits = left == _VECTOR and (right == _VECTOR) == (takes == _VECTOR)
        return _VECTOR(_VECTOR, takes) if fits else None

    type_callable(symbol)(lambda _context: signature)
    lower_builtin(symbol, _VECTOR, takes)(lambda _context, builder, _types, values: emit(builder, *values))


_define_operator(operator.add, partial(_on_numbers, "fadd"))
_define_operator(operator.sub, partial(_on_numbers, "fsub"))
_define_operator(operator.mul, partial(_on_numbers, "fmul"))
# For vectors that were loaded from arrays of uint32.
_define_operator(operator.and_, partial(_on_bits, "and_"))
_define_operator(operator.or_, partial(_on_bits, "or_"))
_define_operator(operator.xor, partial(_on_bits, "xor"))
_define_operator(operator.lshift, partial(_on_bits, "shl"), _INDEX)
_define_operator(operator.rshift, partial(_on_bits, "lshr"), _INDEX)


@_primitive(_load, _VECTOR, _ARRAY, _INDEX)
def load(array: np.ndarray, offset: int) -> Any:
    return array.reshape(-1)[offset : offset + WIDTH].copy()


@_primitive(_store, types.void, _ARRAY, _INDEX, _VECTOR)
def store(array: np.ndarray, offset: int, vector: Any) -> None:
    array.reshape(-1)[offset : offset + WIDTH] = vector


@_primitive(_repeated, _VECTOR, types.float32)
def repeated(number: Any) -> Any:
    return np.full(WIDTH, number, f32)


@_primitive(_load_repeated, _VECTOR, _ARRAY, _INDEX)
def load_repeated(array: np.ndarray, offset: int) -> Any:
    return repeated(array.flat[offset])


@_primitive(partial(_pick, ">"), _VECTOR, _VECTOR, _VECTOR)
def larger(left: Any, right: Any) -> Any:
    return np.where(left > right, left, right)


@_primitive(partial(_pick, "<"), _VECTOR, _VECTOR, _VECTOR)
def smaller(left: Any, right: Any) -> Any:
    return np.where(left < right, left, right)


@_primitive(_add_if_above, _VECTOR, _VECTOR, _VECTOR, _VECTOR, _VECTOR)
def add_if_above(total: Any, amount: Any, value: Any, threshold: Any) -> Any:
    return np.where(value > threshold, total + amount, total)


@_primitive(partial(_each, "sqrt"), _VECTOR, _VECTOR)
def root(vector: Any) -> Any:
    return np.sqrt(vector)


@_primitive(partial(_each, "fabs"), _VECTOR, _VECTOR)
def absolute(vector: Any) -> Any:
    return np.abs(vector)


@_primitive(_count_less, types.int64, _ARRAY, _INDEX, types.float64)
def count_less(array: np.ndarray, offset: int, limit: float) -> int:
    """How many of the next `RUNG` numbers in an array of float64 are below a limit."""
    return int((array.reshape(-1)[offset : offset + RUNG] < limit).sum())


@_primitive(_add_lanes, types.void, _ARRAY, _INDEX, _ARRAY, _INDEX)
def add_lanes(target: np.ndarray, at: Any, source: np.ndarray, start: Any) -> None:
    """For arrays of (any, LANES)."""
    target[at] += source[start]


@_primitive(_drain_lanes, types.void, _ARRAY, _INDEX, _ARRAY, _INDEX, _ARRAY, _INDEX)
def drain_lanes(sums: np.ndarray, at: int, source: np.ndarray, start: int, places: Any, count: int) -> None:
    """Move some rows of an array of (any, LANES) into running sums, and leave zeros. `places` are int64."""
    rows = start + places[:count]
    sums[at : at + count] = source[rows].cumsum(axis=0)
    source[rows] = 0


@_primitive(lambda builder, word: builder.cttz(word, cgutils.false_bit), types.int64, types.uint64)
def lowest_bit(word: Any) -> int:
    """The place of the lowest set bit of a 64-bit word."""
    return (int(word) & -int(word)).bit_length() - 1


@inner
def exp_negative(x: Any) -> Any:
    """exp(-x) for x >= 0, to float32 precision. It stops at 2^-40, since subnormal products are slow."""
    power = -min(x * f32(1.442695041), f32(40))
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(0.6931471806)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * series)))
    return series * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(f32)
