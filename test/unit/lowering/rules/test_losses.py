"""Classification losses."""

import numpy as np
import pytest

from support import iota, lowered_text, node_model, run_node
from xdsl_onnx import Error


@pytest.mark.parametrize(
    ("reduction", "plain", "weighted"),
    [("none", [2, 0, 5], [6, 0, 5]), ("sum", 7, 11), ("mean", 3.5, 2.75)],
)
def test_an_ignored_sample_counts_for_nothing(reduction, plain, weighted):
    operands = [-np.float32([[1, 2], [np.inf, np.inf], [5, 6]]), np.int32([1, -100, 0])]
    options = {"reduction": reduction, "ignore_index": -100, "dynamic": True}
    assert run_node("NegativeLogLikelihoodLoss", operands, **options).tolist() == plain
    operands.append(np.float32([1, 3]))
    assert run_node("NegativeLogLikelihoodLoss", operands, **options).tolist() == weighted


def test_cross_entropy_of_equal_scores():
    operands = [np.ones((2, 4, 3), np.float32), np.zeros((2, 3), np.int64)]
    loss, logs = run_node("SoftmaxCrossEntropyLoss", operands, results=2)
    np.testing.assert_allclose([loss, *-logs.ravel()], np.log(4), 1e-6)


def test_too_few_targets_are_refused():
    with pytest.raises(Error, match="one target for each sample"):
        lowered_text(node_model("NegativeLogLikelihoodLoss", [iota(3, 2), np.int64([0, 1])])[0])
