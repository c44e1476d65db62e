import numpy as np
import pytest

from samehand.ink import surroundings


def test_the_kernel_equals_the_matrix_products():
    hidden, hidden_bias, output, output_bias = network = surroundings._network()
    cues = np.random.default_rng(0).normal(size=(50, len(hidden))).astype(np.float32)
    expected = np.maximum(cues @ hidden + hidden_bias, 0) @ output + output_bias
    assert surroundings._log_odds(cues, *network) == pytest.approx(expected.ravel(), abs=1e-3)
