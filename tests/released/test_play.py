"""Seeded games and the first five networks give what they gave in release 0.1.0."""

import numpy as np
import pytest
from released import cases
from released.compare import assert_keeps

SEEDED = cases.stored("seeded.json")


@pytest.mark.parametrize("name", SEEDED)
def test_seeded_play_gives_the_released_result(name):
    assert_keeps(cases.SEEDED[name](), SEEDED[name])


@pytest.mark.filterwarnings("ignore:the agent .* was not trained")
@pytest.mark.parametrize("table", cases.TABLES)
def test_the_first_networks_answer_as_released(table):
    with np.load(cases.SAMPLES / "networks.npz") as released:
        expected = released[table]
    answers = cases.answers("trained-v0", table)
    # Processors round a matrix product differently.
    np.testing.assert_allclose(answers, expected, atol=2e-5, rtol=1e-3)
