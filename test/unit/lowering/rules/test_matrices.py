"""MatMul, Gemm, GroupedMatMul, Det and Einsum."""

import numpy as np
import pytest

from support import iota, lowered_text, node_model, run_node
from xdsl_onnx import Error


@pytest.mark.parametrize(
    ("a", "b"), [([3], [3]), ([2, 2, 3], [3]), ([3], [2, 3, 1]), ([2, 0], [0, 2])]
)
def test_matmul_of_vectors_and_batches(a, b):
    a, b = iota(*a), iota(*b)
    assert run_node("MatMul", [a, b], dynamic=True).tolist() == (a @ b).tolist()


@pytest.mark.parametrize("bias", [[], [2], [2, 1], [1, 2]])
@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (2.0, 0.5)])
def test_gemm_transposes_scales_and_broadcasts(bias, alpha, beta):
    a, b, c = iota(3, 2), iota(2, 3), iota(*bias)
    y = run_node("Gemm", [a, b, c], transA=1, transB=1, alpha=alpha, beta=beta)
    assert y.tolist() == (alpha * a.T @ b.T + beta * c).tolist()


def test_gemm_edges():
    one, big = iota(1, 1), np.int64([[2**60 + 1]])
    assert run_node("Gemm", [one, one, one * np.nan], beta=0.0) == 1
    assert run_node("Gemm", [big, big * 0 + 1, big], alpha=2.0) == 3 * 2**60 + 3
    assert run_node("Gemm", [np.float16([[512]])] * 2, alpha=2.0**-10) == 256
    assert run_node("Gemm", [iota(2), iota(2, 1)], transA=1).tolist() == [5]


def test_grouped_matmul_reads_only_the_chosen_groups():
    weights = np.float32([[[1], [1]], [[np.nan], [0]], [[10], [0]]])
    operands = [iota(2, 2), weights, np.int32([[0, 2], [2, 2]]), np.float32([[0], [0], [5]])]
    assert run_node("GroupedMatMul", operands).tolist() == [[[3], [15]], [[35], [35]]]


def test_det():
    assert run_node("Det", [iota(2, 2, 2, dtype=np.float16)]).tolist() == [-2, -2]


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bij, bjk -> bik", [[2, 2, 3], [2, 3, 4]]),
        ("aB", [[2, 3]]),
        ("ii", [[3, 3]]),
        ("iji,i->ji", [[2, 3, 2], [2]]),
        ("iii->i", [[2, 2, 2]]),
        ("i,j", [[2], [3]]),
        (",i->", [[], [3]]),
        ("i...j,...j", [[2, 1, 3, 2], [4, 3, 2]]),
        ("ij,ij->", [[1, 3], [3, 1]]),
        ("ab,bc,cd,b->da", [[2, 3], [3, 2], [2, 4], [3]]),
        ("ij,jk", [[2, 0], [0, 3]]),
    ],
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_einsum(equation, shapes, dynamic):
    operands = [iota(*shape, dtype=np.int32) for shape in shapes]
    y = run_node("Einsum", operands, equation=equation, dynamic=dynamic)
    assert y.tolist() == np.einsum(equation, *operands).tolist()


@pytest.mark.parametrize("equation", ["ij,j", "i", "ij->k", "ij->ii", "i1", "ii", "i..j"])
def test_a_bad_equation_is_refused(equation):
    with pytest.raises(Error, match=r"onnx\.Einsum"):
        lowered_text(node_model("Einsum", [iota(2, 3)], equation=equation)[0])
