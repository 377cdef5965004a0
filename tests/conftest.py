import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Test processes run side by side, so a thread pool in each would only contend. Child
# processes inherit these too.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

# No deadline, because a test's first example may have to compile the kernels.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no worker is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="module")
def dare():
    """The game of examples/third_game.py, registered for one file's tests alone."""
    from jugurk.envs.core.game import GAMES, game_named

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "examples")
        yield game_named("third_game:dare")
    del GAMES["dare"], sys.modules["third_game"]


@pytest.fixture(scope="session")
def ray_home(tmp_path_factory):
    """Ray keeps a token in the home folder, and a process remembers the first that it reads."""
    return str(tmp_path_factory.mktemp("home"))
