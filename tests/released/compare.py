"""Comparing today's results with stored ones."""

import pytest


def assert_keeps(today, released, tolerance=1e-9, path="result"):
    """`today` has all that `released` has. A mapping may have gained keys."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in today, f"{path} has lost {key!r}"
            assert_keeps(today[key], value, tolerance, f"{path}[{key!r}]")
    elif isinstance(released, list):
        assert len(today) == len(released), path
        for index, value in enumerate(released):
            assert_keeps(today[index], value, tolerance, f"{path}[{index}]")
    elif isinstance(released, float):
        assert today == pytest.approx(released, abs=tolerance), path
    else:
        assert today == released, path
