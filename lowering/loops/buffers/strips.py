"""Steps that work row by row run together, on one strip of rows at a time.

What passes between them then stays in the cache. In attention, a strip of scores is computed,
normalized and multiplied by the values, and the whole matrix of scores never exists.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from ...linalg.builder.types import INDEX
from ...sizes import MAX_SIZE
from ..program.expressions import Expr, constant, load, loop, parts, rewriting, tensor, variable
from ..program.indices import ZERO, cancelled, ceil_div, digits, flattened, product, strides_of
from ..program.steps import Compute, Step, tensors_used
from ..program.values import factors_of, is_constant_data
from ..writing.emitter import Emitter

_STRIP_ELEMENTS, _FEWEST_ROWS, _ROW_MULTIPLE = 1 << 15, 96, 12
_SMALLEST_TASK, _SHORTEST_ROW = 1 << 11, 32

Fill = Callable[[Expr, Sequence[Expr], Sequence[Expr], Expr], None]
"""Takes a tensor, offsets, loops and a value. It allocates the tensor if that is new."""


def find_strips(steps: Sequence[Step]) -> dict[Step, list[Compute]]:
    """For the last step of each group, all of its steps."""
    users = defaultdict[Expr, list[Step]](list)
    for step in steps:
        for x in tensors_used(step):
            users[x].append(step)
    last: dict[Step, Compute] = {}
    for step in reversed(steps):
        if isinstance(step, Compute) and _works_on_rows(step):
            ends = {
                last.get(x) if _reads_own_row(x, step.result) else None for x in users[step.result]
            }
            last[step] = (ends.pop() if len(ends) == 1 else None) or step
    groups = defaultdict[Step, list[Compute]](list)
    for step in steps:
        if isinstance(step, Compute) and step in last:
            groups[last[step]].append(step)
    return {end: group for end, group in groups.items() if _is_worth_it(group)}


def _works_on_rows(step: Compute) -> bool:
    """A product with weights would have to read them again for each strip."""
    factors = (x for node in parts(step.value) for x in factors_of(node))
    return len(step.loops) >= 2 and not any(map(is_constant_data, factors))


def _matrix(indices: Sequence[Expr], shape: Sequence[Expr]) -> Expr:
    """Which of a tensor's matrices an element is in."""
    return cancelled(flattened(indices[:-2], strides_of(shape[:-2])))


def _reads_own_row(step: Step, source: Expr) -> bool:
    if not isinstance(step, Compute) or len(step.loops) < 2:
        return False
    shape = step.result.args
    own = _matrix(step.loops, shape), step.loops[-2]
    loads = (x.args[1:] for x in parts(step.value) if x.op == "load" and x.args[0] is source)
    has_same_rows = (
        product(shape[:-2]) is product(source.args[:-2]) and shape[-2] is source.args[-2]
    )
    return has_same_rows and all((_matrix(at, source.args), at[-2]) == own for at in loads)


def _is_worth_it(group: Sequence[Compute]) -> bool:
    passed = [step.result.args for step in group[:-1]]
    is_large = any(
        x[-1].high >= _SHORTEST_ROW and product(x).high > 2 * _STRIP_ELEMENTS for x in passed
    )
    return is_large and any(x.op == "reduce" for step in group for x in parts(step.value))


def write_strips(
    b: Emitter, group: Sequence[Compute], fill: Fill, free: Callable[[Expr], None]
) -> None:
    """The last step's result has been allocated. Threads share the strips."""
    *outer, rows, _ = group[-1].result.args
    width = constant(1)
    for step in group[:-1]:
        width = width.max(step.result.args[-1])
    most = (constant(_STRIP_ELEMENTS) // width).max(_FEWEST_ROWS)
    even = ceil_div(rows, ceil_div(rows, most).max(1))
    height = (ceil_div(even, _ROW_MULTIPLE) * _ROW_MULTIPLE).max(1)
    strips = ceil_div(rows, height)
    count = product(outer) * strips
    chunk = (constant(_SMALLEST_TASK) // (even * width).max(1)).max(1)
    task = loop(ceil_div(count, chunk))
    item = loop(chunk.min(count - task * chunk))
    with b.loops() if task is ZERO else b.parallel(task), b.loops(item):
        matrix, strip = (
            _named(b, x) for x in digits(task * chunk + item, [product(outer), strips])
        )
        first = _named(b, strip * height)
        _write_strip(b, group, matrix, first, _named(b, (rows - first).min(height)), fill, free)


def _named(b: Emitter, index: Expr) -> Expr:
    """To a kernel, the loops outside it are plain values."""
    if index.known is None:
        value, index = b.value(index), variable(INDEX, 0, MAX_SIZE)
        b.bind(index, value)
    return index


def _write_strip(
    b: Emitter,
    group: Sequence[Compute],
    matrix: Expr,
    first: Expr,
    height: Expr,
    fill: Fill,
    free: Callable[[Expr], None],
) -> None:
    strips = {x.result: tensor(x.result.dtype, [height, x.result.args[-1]]) for x in group[:-1]}
    last_users = {x: step for step in group for x in sorted(tensors_used(step)) if x in strips}
    for step in group:
        row, column = loop(height), step.loops[-1]
        place = [*digits(matrix, step.result.args[:-2]), first]
        value = _in_strip(step, strips, step.placed([*place[:-1], first + row]), row)
        b.location = step.location
        if step.result in strips:
            fill(strips[step.result], [ZERO, ZERO], [row, column], value)
        else:
            fill(step.result, [*place, ZERO], [*[ZERO] * (len(place) - 1), row, column], value)
        for source in (x for x, user in last_users.items() if user is step):
            free(strips[source])


def _in_strip(step: Compute, strips: dict[Expr, Expr], places: dict[Expr, Expr], row: Expr) -> Expr:
    def rule(node: Expr) -> Expr | None:
        if node.op == "load" and node.args[0] in strips:
            return load(strips[node.args[0]], [row, rewritten(node.args[-1])])
        return places.get(node)

    rewritten = rewriting(rule)
    return rewritten(step.value)
