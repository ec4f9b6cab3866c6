"""Explicit SIMD for kernels. numba vectorises only inner loops, and the Caputo sweep needs the outer one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR))


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _LLVM_VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, first: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=8)

    return _vector(array, types.int64), write


@intrinsic
def store(_: Any, array: Any, first: Any, vector: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=8)

    return types.void(array, types.int64, _vector), write


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, each a vector or a float."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def spread(value: Any) -> Any:
            if value.type == _LLVM_VECTOR:
                return value
            single = builder.insert_element(_LLVM_VECTOR(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))

        kind = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64")
        return builder.call(function, [spread(value) for value in values])

    return _vector(left, right, addend), write
