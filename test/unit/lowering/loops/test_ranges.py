"""What ranges prove must be true, also at the ends of int64, and chains may be long."""

import itertools
import operator

import numpy as np
import pytest
from compiler_support import check, guarded, module_of, normal

import xdsl_onnx
from xdsl_onnx.dialects.dtypes import BOOL
from xdsl_onnx.lowering.linalg.builder.types import INDEX
from xdsl_onnx.lowering.loops.program.expressions import constant, loop, substituted, variable
from xdsl_onnx.lowering.loops.program.indices import product
from xdsl_onnx.lowering.loops.program.indices import terms as terms_of
from xdsl_onnx.support import recursion

LEAST, MOST = -(2**63), 2**63 - 1
PREDICATES = {"eq": operator.eq, "ne": operator.ne, "slt": operator.lt, "sle": operator.le}


def test_a_comparison_is_decided_only_if_all_values_agree():
    v, n, flag, i = variable(INDEX), variable(INDEX, 0, 2**48), variable(BOOL), loop(9)
    terms = [v, v + 1, n, n + MOST, n - 1, i * 0x61C8864680B583EB, v.min(n), (v + 1).max(n)]
    terms += [flag.select(constant(MOST), -20), *map(constant, (LEAST, -10, 0, MOST))]
    values = itertools.product((LEAST, -1, 0, MOST), (0, 1, 2**48), (0, 1), (0, 2, 8))
    places = [{x: constant(k, x.dtype) for x, k in zip((v, n, flag, i), each)} for each in values]
    numbers = {term: [substituted(term, place).known for place in places] for term in terms}
    decided = 0
    for (first, second), name in itertools.product(itertools.product(terms, terms), PREDICATES):
        if (known := first.compare(name, second).known) is not None:
            decided += 1
            truths = set(map(PREDICATES[name], numbers[first], numbers[second]))
            assert truths == {known}, (first, name, second)
    assert decided > 100


def with_body(body):
    """A function of `%x` and `%k` that gives a tensor of 19 elements, each `%y`."""
    return xdsl_onnx.from_text(f"""
    func.func @main(%x: tensor<19xi64>, %given: tensor<i64>) -> tensor<19xi64> {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %k = tensor.extract %given[] : tensor<i64>
      %n = arith.index_cast %k : i64 to index
      %empty = tensor.empty() : tensor<19xi64>
      %all = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
          iterator_types = ["parallel"]}} ins(%x : tensor<19xi64>) outs(%empty : tensor<19xi64>) {{
      ^bb0(%a: i64, %_: i64):
        {body}
        linalg.yield %y : i64
      }} -> tensor<19xi64>
      return %all : tensor<19xi64>
    }}""")


def test_a_loop_that_ends_before_its_start_makes_no_trip():
    body = """%y = scf.for %i = %c0 to %n step %c1 iter_args(%total = %a) -> (i64) {
      %term = tensor.extract %x[%i] : tensor<19xi64>
      %next = arith.addi %total, %term : i64
      scf.yield %next : i64 }"""
    run, x = guarded(with_body(body)), np.arange(19)
    for count in (-3, 0, 17):
        np.testing.assert_array_equal(run(x, count)[0], x + x[: max(count, 0)].sum())


def test_an_assertion_after_the_last_use_of_its_value_is_kept():
    body = """%y = arith.muli %a, %a : i64
      %fits = arith.cmpi slt, %a, %k : i64
      cf.assert %fits, "too large\""""
    run, x = guarded(with_body(body)), np.arange(19)
    np.testing.assert_array_equal(run(x, 19)[0], x * x)
    with pytest.raises(xdsl_onnx.Error, match="too large"):
        run(x, 18)


def test_a_loop_of_one_trip_along_an_axis_of_open_size():
    module = xdsl_onnx.from_text("""
    func.func @main(%x: tensor<1xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
      %z = linalg.add ins(%x, %y : tensor<1xf32>, tensor<?xf32>) outs(%y : tensor<?xf32>)
          -> tensor<?xf32>
      return %z : tensor<?xf32>
    }""")
    run, x = guarded(module), normal(2)
    assert run(x[:1], x[1:])[0] == x.sum()
    with pytest.raises(xdsl_onnx.Error, match="must agree"):
        run(x[:1], x)


def test_a_long_chain_of_scalars_takes_no_deep_recursion(monkeypatch):
    monkeypatch.setattr(recursion, "_FRAMES", 0)
    steps = (f"%v{i + 1} = arith.{('muli', 'xori')[i % 2]} %v{i}, %v0 : i64" for i in range(1000))
    module = xdsl_onnx.from_text(f"""
    func.func @main(%x: tensor<i64>) -> tensor<i64> {{
      %v0 = tensor.extract %x[] : tensor<i64>
      {chr(10).join(steps)}
      %y = tensor.from_elements %v1000 : tensor<i64>
      return %y : tensor<i64>
    }}""")
    check(module, [3])


def test_nested_concatenations():
    nodes = " ".join(f"v{i + 1} = Concat<axis = 0>(v{i}, v0)" for i in range(12))
    check(module_of(f"g (float[n] v0) => (v12) {{ {nodes} }}"), [normal(0)], [normal(11)])


def test_small_tables_keep_their_rows_and_their_checks():
    graph = """g (int64[n] i) => (y, z) {
      rows = Gather(table, i)  y = Gather<axis = 1>(rows, zero)  z = Gather(same, i) }"""
    run = guarded(module_of(graph, table=np.arange(8).reshape(4, 2), zero=0, same=[5, 5, 5]))
    np.testing.assert_array_equal(run([2, 0, 1]), [[4, 0, 2], [5, 5, 5]])
    with pytest.raises(xdsl_onnx.Error, match="outside"):
        run([3])


def test_products_of_sums_are_not_multiplied_out():
    sizes = [variable(INDEX) for _ in range(8)]
    sums = {x: variable(INDEX) + variable(INDEX) + 1 for x in sizes}
    assert len(terms_of(substituted(product(sizes), sums))) < 50


def test_arith_and_math_on_whole_tensors():
    module = xdsl_onnx.from_text("""
    func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
      %q = arith.divsi %x, %y : tensor<?xi32>
      %z = math.absi %q : tensor<?xi32>
      return %z : tensor<?xi32>
    }""")
    run, x = guarded(module), np.arange(1, 20, dtype=np.int32)
    np.testing.assert_array_equal(run(x * -3, x)[0], [3] * 19)
    for y, reason in ((x - 1, "divided by zero"), (x[1:], "must agree")):
        with pytest.raises(xdsl_onnx.Error, match=reason):
            run(x, y)
