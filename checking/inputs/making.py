"""Make up valid inputs by following each one to the ops that use it."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import dtypes, torch_types
from ...dialects.diagnostics import Error, Invalid, Unsupported
from ...dialects.dtypes import DType
from ...dialects.functions import Port, inputs_of
from ...dialects.specs import (
    OptionalSpec,
    SequenceSpec,
    Spec,
    TensorSpec,
    is_absent,
    spec_of,
    tensor_spec,
)
from ...interpreter import captured_values, evaluate
from ...interpreter.values import SCALAR_TYPES, Array, has_type, is_array
from ..graphs import short_name, slice_of
from . import microsoft_roles as microsoft_roles
from .roles import ROLES, UNFIT, Use
from .sizes import Guess, shapes_for

_MOST_ELEMENTS, _MOST_GUESSED_ELEMENTS = 1 << 26, 1 << 20
"""Of one input that is made up, and of one whose sizes are a long shot."""
_MOVES = """
    Identity Cast CastLike Reshape Flatten Squeeze Unsqueeze Transpose Expand Tile Slice Gather
    Split to.dtype reshape flatten.using_ints squeeze squeeze.dim unsqueeze permute transpose.int
    broadcast_to slice.Tensor select.int torch.tensor_static_info_cast
""".split()  # noqa: SIM905
"""These hand on elements of their first operand."""
_MOST_USES = 64
_LONGEST_PROBE = 200
_MASK, _LENGTH = re.compile("mask", re.IGNORECASE), re.compile(r"len(s|gths?)?$", re.IGNORECASE)
_POSITIVE = re.compile("scale|speed|temperature|sigma|std|var$", re.IGNORECASE)
_WORDS = np.array(["", "a", "B c", "onnx", "día"], object)


def make_inputs(
    function: FuncOp, given: Mapping[str, Any], guess: Guess, sample: int, seed: int
) -> list[Any]:
    """The inputs in order: those `given`, and the rest made up. Raises `Error`."""
    return _Maker(function, given, guess, sample, seed).inputs()


class _Maker:
    def __init__(
        self, function: FuncOp, given: Mapping[str, Any], guess: Guess, sample: int, seed: int
    ) -> None:
        self.guess, self.sample = guess, sample
        self.random = np.random.default_rng([seed, sample, guess.tameness])
        self.ports, self.arguments = inputs_of(function), function.args
        known = [given.get(port.name) for port in self.ports]
        self.shapes = shapes_for(
            self.ports, [x.shape if is_array(x) else None for x in known], guess, sample
        )
        self.values: dict[SSAValue, Any] = {
            argument: given[port.name]
            for port, argument in zip(self.ports, self.arguments)
            if port.name in given
        }

    def inputs(self) -> list[Any]:
        # Data comes first, since what is valid for the others depends on its shape.
        pending = [
            (next((use for use in _uses(argument) if use in ROLES), None), index)
            for index, argument in enumerate(self.arguments)
            if argument not in self.values
        ]
        for _, index in sorted(pending, key=lambda each: each[0][1] if each[0] else -1):
            port, argument = self.ports[index], self.arguments[index]
            if (spec := spec_of(port.type)) is None:
                self.values[argument] = self._scalar(port, port.type)
            else:
                self.values[argument] = self._value(port, argument, spec, self.shapes[index])
        return [self.values[argument] for argument in self.arguments]

    def _scalar(self, port: Port, type_: Attribute) -> Any:
        if isinstance(type_, torch_types.OptionalType):
            return self._scalar(port, type_.data) if self.sample % 2 == 0 else None
        if isinstance(type_, torch_types.ListType):
            return [self._scalar(port, type_.data) for _ in range(2)]
        if is_absent(type_):
            return None
        kind = SCALAR_TYPES.get(type_.name)
        if kind is int:
            return (
                int(self.random.integers(1, 4))
                if self.guess.tameness < 2
                else 3 - self.guess.tameness
            )
        if kind is float or kind is bool:
            return self.random.uniform(0.5, 2) if kind is float else self.sample % 2 == 0
        raise Error(f"no value can be made up for input {port.name!r} of type {port.type}")

    def _value(self, port: Port, argument: SSAValue, spec: Spec, shape: tuple[int, ...]) -> Any:
        if isinstance(spec, OptionalSpec):
            is_given = self.sample % 2 == 0 or self.guess.tameness
            return self._value(port, argument, spec.element, shape) if is_given else None
        if isinstance(spec, SequenceSpec):
            return [self._value(port, argument, spec.element, shape) for _ in range(3)]
        is_retry = self.guess.tameness and spec.shape != shape
        if math.prod(shape) > (_MOST_GUESSED_ELEMENTS if is_retry else _MOST_ELEMENTS):
            reason = f"input {port.name!r} is too large to be made up: {spec}"
            raise Error(reason) from Invalid(reason) if is_retry else Unsupported(reason)
        dtype = spec.dtype or dtypes.F32
        array = self._for_a_role(argument, spec, shape, dtype)
        if array is None:
            array = self._by_name(port, argument, shape, dtype)
        with np.errstate(all="ignore"):
            return np.asarray(self._plain(shape, dtype) if array is None else array).astype(
                dtype.numpy
            )

    def _for_a_role(
        self, argument: SSAValue, spec: TensorSpec, shape: tuple[int, ...], dtype: DType
    ) -> Array | None:
        is_resizable = spec.shape in (None, (None,))
        found: list[Array] = []
        for op, index in _reached(argument):
            if role := ROLES.get((short_name(op), index)):
                use = Use(
                    op, index, shape, is_resizable, dtype, self.random, self.sample, self._probe
                )
                # A role that does not fit this use leaves it to the next, or to chance.
                with suppress(*UNFIT):
                    array = np.asarray(role(use))
                    keeps_shape = is_resizable and array.size != math.prod(shape)
                    array = array if keeps_shape else array.reshape(shape)
                    if has_type(array, TensorSpec(None, spec.shape)):
                        found.append(array)
        # Indices into several tables must suit the smallest.
        if len(found) == 1 or dtype.kind == "string":
            return found[0] if found else None
        return min(found, key=lambda x: np.abs(x.astype(float)).max(initial=0), default=None)

    def _by_name(
        self, port: Port, argument: SSAValue, shape: tuple[int, ...], dtype: DType
    ) -> Array | None:
        if shape and dtype.kind != "string" and (_MASK.search(port.name) or _is_inverted(argument)):
            return np.arange(shape[-1]) < self._lengths((*shape[:-1], 1), shape[-1])
        if dtype.is_integer and len(shape) < 2 and _LENGTH.search(port.name):
            sizes = (other[1] for other in self.shapes if len(other) > 1)
            return self._lengths(shape, next(sizes, 4))
        if dtype.is_float and _POSITIVE.search(port.name):
            return self.random.uniform(0.5, 1.5, shape)
        return None

    def _lengths(self, shape: tuple[int, ...], longest: int) -> Array:
        """As in a padded batch, one is whole. A lone one is cut short now and then."""
        lengths = np.array(self.random.integers((longest + 1) // 2, longest + 1, shape))
        if lengths.size > 1 or self.sample % 2 == 0:
            lengths.flat[:1] = longest
        return lengths

    def _plain(self, shape: tuple[int, ...], dtype: DType) -> Array:
        random, tameness = self.random, self.guess.tameness
        if dtype.kind == "bool":
            return np.asarray(
                (random.permutation(math.prod(shape)) + self.sample) % 2 == 0
            ).reshape(shape)
        if dtype.kind == "string":
            return np.array(random.choice(_WORDS, shape), object)
        if dtype.is_integer:
            low, high = ((-20, 20), (1, 3), (1, 1), (0, 0))[tameness]
            return random.integers(max(low, dtype.min), min(high, dtype.max) + 1, shape)
        values = np.asarray(random.standard_normal(shape))
        if dtype.kind == "complex":
            return values + 1j * random.standard_normal(shape)
        if self.sample % 3 == 1:  # Quarters give ties, zeros and halves, and reach further out.
            return np.round(values * 8) / 4
        return values

    def _probe(self, value: SSAValue) -> Any:
        """Compute `value` from the inputs that have been made."""
        ops, missing = slice_of([value], self.values.__contains__)
        if len(ops) > _LONGEST_PROBE or any(x not in self.values for x in missing):
            raise LookupError
        for op in ops:
            captured = {x: self.values[x] for x in captured_values(op)}
            try:
                results = evaluate(op, [self.values[x] for x in op.operands], captured)
            except Error:
                raise LookupError from None
            self.values.update(zip(op.results, results))
        return self.values[value]


def _reached(argument: SSAValue) -> Iterator[tuple[Operation, int]]:
    """Each op and operand that gets elements of `argument`, the nearest first."""
    pending, count = deque([argument]), 0
    while pending and count < _MOST_USES:
        for use in pending.popleft().uses:
            op, count = use.operation, count + 1
            yield op, use.index
            if short_name(op) == "Concat" or (use.index == 0 and short_name(op) in _MOVES):
                pending += op.results


def _uses(argument: SSAValue) -> Iterator[tuple[str, int]]:
    return ((short_name(op), index) for op, index in _reached(argument))


def _is_inverted(argument: SSAValue) -> bool:
    """Whether integers are turned into floats and subtracted, as in `1.0 - mask`."""
    return _kind(argument) == "int" and any(
        short_name(op) == "Sub" and index == 1 and _kind(op.operands[1]) == "float"
        for op, index in _reached(argument)
    )


def _kind(value: SSAValue) -> str | None:
    return (dtype := tensor_spec(value.type).dtype) and dtype.kind
