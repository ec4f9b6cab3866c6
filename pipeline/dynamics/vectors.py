"""Explicit SIMD for kernels. numba vectorises only inner loops, and these kernels need the outer one."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from pipeline.dynamics.elementary import ELEMENTARY, Arithmetic
from pipeline.dynamics.kernels import intrinsic

LANES = 16
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR))


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    cell = cgutils.get_item_pointer(context, builder, signature.args[0], array, list(values[1:3]))
    return builder.bitcast(cell, _LLVM_VECTOR.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _LLVM_VECTOR:
        return value
    single = builder.insert_element(_LLVM_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(_: Any, table: Any, row: Any, first: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=8)

    return _vector(table, types.int64, types.int64), write


@intrinsic
def store(_: Any, table: Any, row: Any, first: Any, vector: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(_spread(builder, values[3]), _pointer(context, builder, signature, values), align=8)

    return types.void(table, types.int64, types.int64, vector), write


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Like the functions below, it takes a float in place of any vector."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64")
        return builder.call(function, [_spread(builder, value) for value in values])

    return _vector(left, right, addend), write


def _binary(operation: Callable[..., Any], result: Any = _vector) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return operation(builder, *(_spread(builder, value) for value in values))

    def binary(_: Any, left: Any, right: Any) -> Any:
        return result(left, right), write

    return intrinsic(binary)


def _bits(builder: Any, left: Any, right: Any) -> Any:
    return builder.zext(
        builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(LANES)), ir.IntType(64)
    )


add = _binary(ir.IRBuilder.fadd)
subtract = _binary(ir.IRBuilder.fsub)
multiply = _binary(ir.IRBuilder.fmul)
lesser = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greater = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# An integer with one bit set for each lane in which the first is above the second.
above = _binary(_bits, types.int64)


@intrinsic
def logarithm(_: Any, number: Any) -> Any:
    """Of one float. Unlike `math.log`, it lets the loop around it be vectorised."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ELEMENTARY["log"](Arithmetic(builder, ir.DoubleType()), values[0])

    return types.float64(types.float64), write


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(0))
