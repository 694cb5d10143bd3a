import numpy as np
import pytest

import xdsl_onnx
from support import iota, lowered_text, parse_model, run_both
from xdsl_onnx.lowering.torch.builder.loop_builder import LoopBuilder

pytestmark = pytest.mark.filterwarnings("ignore:.*a rank that only run time knows")

RANKS_DIFFER = """
g (bool c, float[2] x) => (int64[R] shape, float[2] y) <int64[1] zero = {0}, int64[1] all = {-1}> {
  either = If(c) <
    then_branch = t () => (float[1, 2] a) { a = Unsqueeze(x, zero) },
    else_branch = e () => (float[2] b) { b = Neg(x) }>
  shape = Shape(either)
  y = Reshape(either, all)
}"""


@pytest.mark.parametrize(("taken", "shape", "y"), [(True, [1, 2], [1, 2]), (False, [2], [-1, -2])])
def test_branches_of_different_rank(taken, shape, y):
    outputs = run_both(parse_model(RANKS_DIFFER), [np.array(taken), iota(2)])
    assert [output.tolist() for output in outputs] == [shape, y]


def test_binding_the_condition_removes_the_dead_branch():
    module = xdsl_onnx.load(parse_model(RANKS_DIFFER), bindings={"c": False})
    text = xdsl_onnx.to_text(xdsl_onnx.lower(module))
    assert "prim.If" not in text
    assert "unsqueeze" not in text
    assert xdsl_onnx.run(module, [iota(2)])[1].tolist() == [-1, -2]


@pytest.mark.filterwarnings("ignore:.*fails if taken")
def test_a_branch_that_is_invalid_for_the_shapes_fails_only_if_taken():
    model = parse_model("""
    g (bool c, float[3] x) => (float[3] y) <int64[1] two = {2}> {
      y = If(c) <then_branch = t () => (float[N] a) { a = Reshape(x, two) },
                 else_branch = e () => (float[N] b) { b = Neg(x) }>
    }""")
    with pytest.warns(UserWarning, match="cannot reshape.*fails if taken"):
        lowered = xdsl_onnx.lower(xdsl_onnx.load(model))
    assert xdsl_onnx.run(lowered, [False, iota(3)])[0].tolist() == [-1, -2, -3]
    with pytest.raises(xdsl_onnx.Error, match="cannot reshape"):
        xdsl_onnx.run(lowered, [True, iota(3)])


DOUBLING = """
g (int64 most, bool go, float[1] x, int64 limit) => (float[N] last, int64[T] lengths) {
  last, lengths = Loop(most, go, x) <
    body = b (int64 i, bool going, float[1] now) => (bool again, float[M] next, int64 length) {
      next = Concat<axis = 0>(now, now)
      length = Size(next)
      again = Less(length, limit)
    }>
}"""


@pytest.mark.parametrize(
    ("most", "go", "lengths"),
    [(9, True, [2, 4, 8]), (2, True, [2, 4]), (0, True, []), (9, False, [])],
)
def test_a_loop_whose_value_grows(most, go, lengths):
    last, seen = run_both(parse_model(DOUBLING), [most, go, iota(1), 8])
    assert (last.size, seen.tolist()) == ([1, *lengths][-1], lengths)


def test_deeply_nested_loops_with_scan_outputs():
    body = "r0 = Neg(x)"
    for depth in range(24):
        graph = f"(int64 i{depth}, bool c{depth}) => (bool c{depth}, float r{depth}) {{ {body} }}"
        body = f's{depth} = Loop(n, "") <body = b {graph}>'
        body += f" r{depth + 1} = ReduceSum<keepdims = 0>(s{depth})"
    model = parse_model(f"g (int64 n, float x) => (float r24) {{ {body} }}")
    assert run_both(model, [1, 3.0])[0] == -3


@pytest.mark.parametrize("length", [3, 0])
def test_scan_backwards_along_the_second_axis(length):
    model = parse_model("""
    g (float[2] start, float[2, T] x) => (float[2] total, float[2, T] sums) {
      total, sums = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1],
          scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
          body = b (float[2] s, float[2] v) => (float[2] t, float[2] u) {
            t = Add(s, v)
            u = Identity(t)
          }>
    }""")
    x = iota(2, length)
    _, sums = run_both(model, [np.zeros(2, np.float32), x])
    np.testing.assert_array_equal(sums, x[:, ::-1].cumsum(1)[:, ::-1])


@pytest.mark.parametrize("position", [0, 1, -1])
def test_sequences_of_run_time_length(position):
    model = parse_model("""
    g (float[N] x, float[2] extra, int64 at) => (float[M] y, int64 count) {
      pieces = SplitToSequence(x)
      longer = SequenceInsert(pieces, extra, at)
      shorter = SequenceErase(longer)
      y = ConcatFromSequence<axis = 0>(shorter)
      count = SequenceLength(longer)
    }""")
    y, count = run_both(model, [iota(3), np.float32([8, 9]), position])
    assert (y.tolist(), count) == (
        {0: [8, 9, 1, 2], 1: [1, 8, 9, 2], -1: [1, 2, 8, 9]}[position],
        4,
    )


def test_a_loop_may_read_a_sequence_that_starts_empty():
    model = parse_model("""
    g (int64 n, float[1] x) => (seq(float[1]) all) <int64 zero = {0}, int64 last = {-1}> {
      none = SequenceEmpty()
      all = Loop(n, "", none) <body = b (int64 i, bool c, seq(float) so_far)
                                         => (bool c, seq(float[1]) more) {
        later = Greater(i, zero)
        item = If(later) <
          then_branch = t () => (float[1] a) {
            before = SequenceAt(so_far, last)
            a = Add(before, x)
          },
          else_branch = e () => (float[1] b) { b = Identity(x) }>
        more = SequenceInsert(so_far, item)
      }>
    }""")
    assert "aten.select.int" in lowered_text(model)  # The branch that reads it is kept.
    assert [item.tolist() for item in run_both(model, [3, iota(1)])[0]] == [[1], [2], [3]]


@pytest.mark.parametrize(("given", "expected"), [(iota(2), [1, 2]), (None, [0])])
def test_an_optional_input(given, expected):
    model = parse_model("""
    g (optional(float[2]) x) => (float[N] y) {
      has = OptionalHasElement(x)
      y = If(has) <then_branch = t () => (float[2] a) { a = OptionalGetElement(x) },
                   else_branch = e () => (float[1] b) { b = Constant<value = float[1] {0}>() }>
    }""")
    assert run_both(model, [given])[0].tolist() == expected


@pytest.mark.parametrize("shape", [(1, 3), (2, 3), (1, 1)])
def test_operators_that_need_a_rank_which_only_run_time_knows(shape):
    model = parse_model(
        """g (float[N, M] x) => (float[A, B] flipped, float[A, B] picked) <int64[1] zero = {0}> {
          squeezed = Squeeze(x)
          flipped = Transpose(squeezed)
          wider = Unsqueeze(flipped, zero)
          twice = Constant<value = int64[2, 1] {0, 0}>()
          picked = Gather(wider, twice)
        }"""
    )
    flipped, picked = run_both(model, [iota(*shape)])
    np.testing.assert_array_equal(flipped, iota(*shape).squeeze().T)
    assert picked.shape == (2, 1, *flipped.shape)


def test_a_loop_without_trips_takes_stored_sizes_for_its_scan_output():
    model = parse_model("""
    g (int64 n, float[N] x) => (float[T, 3] y) {
      y = Loop(n, "") <body = b (int64 i, bool c) => (bool c, float[3] row) { row = Neg(x) }>
    }""")
    assert run_both(model, [0, iota(3)])[0].shape == (0, 3)


@pytest.mark.filterwarnings("error")
def test_an_output_without_a_stored_type_is_not_stale():
    model = parse_model("g (float[2] x) => (y) { y = SequenceConstruct(x) }")
    assert run_both(model, [iota(2)])[0][0].tolist() == [1, 2]


RAGGED = """g (float[N] a, float[3] b, int64 at, bool fewer) => (item, longer, doubled, chosen) {
  three = SequenceConstruct(a, b, a)
  item = SequenceAt(three, at)
  c = Neg(b)
  four = SequenceInsert(three, c, at)
  longer = ConcatFromSequence <axis = 0> (four)
  two = SequenceErase(three, at)
  mapped = SequenceMap(two) <body = m (float[K] i) => (float[L] o) { o = Concat <axis = 0> (i, i) }>
  doubled = ConcatFromSequence <axis = 0> (mapped)
  pair = If(fewer) <then_branch = t () => (q) { q = Identity(two) },
                    else_branch = e () => (r) { r = SequenceConstruct(c, a) }>
  chosen = ConcatFromSequence <axis = 0> (pair)
}"""


def test_a_sequence_of_known_length_needs_no_list():
    model = parse_model(RAGGED)
    assert "list<vtensor<" not in lowered_text(model)
    for at in (0, 1, 2, -1, -3):
        run_both(model, [iota(2), 10 * iota(3), at, at > 0])


@pytest.mark.parametrize(("trips", "sizes"), [(3, (3, 2)), (1, (1, 2)), (0, (0, 0))])
def test_a_scan_output_whose_size_the_body_decides(trips, sizes):
    model = parse_model("""
    g (int64 n, float[N] x) => (y) <int64[1] zero = {0}, int64[1] two = {2}> {
      y = Loop(n, "") <body = b (int64 i, bool c) => (c, window) {
        first = Add(i, zero) end = Add(i, two) window = Slice(x, first, end)
      }>
    }""")
    assert run_both(model, [trips, iota(5)])[0].shape == sizes


def test_sequences_that_share_their_first_items_stay_apart():
    model = parse_model("""g (float[1] a, float[1] b) => (x, y, z) {
      one = SequenceConstruct(a)
      x = SequenceInsert(one, a) y = SequenceInsert(x, b) z = SequenceInsert(x, a)
    }""")
    outputs = run_both(model, [iota(1), 2 * iota(1)])
    assert [np.concatenate(x).tolist() for x in outputs] == [[1, 1], [1, 1, 2], [1, 1, 1]]


def test_values_that_widen_one_after_another_cost_few_builds_of_the_body(monkeypatch):
    now, last = (", ".join(f"{letter}{i}" for i in range(40)) for letter in "ay")
    model = parse_model(f"""g (int64 n, float[1] x) => ({last}, y, same) {{
      {last}, y, same = Loop(n, "", {"x, " * 41} x)
        <body = b (int64 i, bool c, {now}, a, apart) => (c, longer, {now}, apart) {{
          longer = Concat <axis = 0> (a0, x)
        }}>
    }}""")
    module, builds, build = xdsl_onnx.load(model), [], LoopBuilder._build
    monkeypatch.setattr(LoopBuilder, "_build", lambda *given: builds.append(1) or build(*given))
    lowered = xdsl_onnx.lower(module)
    assert len(builds) < 10
    assert '[1],f32> {onnx.name = "same"}' in xdsl_onnx.to_text(lowered)
    assert [y.size for y in xdsl_onnx.run(lowered, [3, iota(1)])[:5]] == [4, 3, 2, 1, 1]
