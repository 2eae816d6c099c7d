"""Eight or sixteen float32 numbers that compiled loops treat as one.

Numba vectorises only a loop's innermost axis. Pooling needs one filter per lane, with the running
sums held in registers across time, so it spells its vectors out. LLVM maps them to any processor.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # Its declared type keeps the typing context as an argument.

WIDEST = 16
# Vectors wider than the registers would spill. Arrays that Python shares with the loops allow for the widest.
LANES = WIDEST if "+avx512f" in get_host_cpu_features() else WIDEST // 2
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="featlift.Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The place `offset` numbers into a contiguous float32 array. Nothing is checked."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(place, _VECTOR.as_pointer()), align=4)

    return _LANES(array, types.intp), emit


@intrinsic
def load_repeated(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, arguments)))

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(place, _VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, _LANES), emit


@intrinsic
def repeated(_: Any, number: Any) -> Any:
    return _LANES(types.float32), lambda _, builder, __, arguments: _repeat(builder, arguments[0])


def _lane_by_lane(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, arguments: emit(builder, *arguments)

    return operation


def _define(symbol: Any, instruction: str) -> None:
    operation = _lane_by_lane(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    @overload(symbol)
    def choose(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply if left == right == _LANES else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
larger = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def add_if_above(_: Any, total: Any, amount: Any, value: Any, threshold: Any) -> Any:
    """`total + amount` in the lanes where `value > threshold`, and `total` in the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, amount, value, threshold = arguments
        return builder.select(builder.fcmp_ordered(">", value, threshold), builder.fadd(total, amount), total)

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


@intrinsic
def root(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        form = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, form, f"llvm.sqrt.v{LANES}f32"), arguments
        )

    return _LANES(_LANES), emit
