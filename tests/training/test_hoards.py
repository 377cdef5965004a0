import numpy as np
import pytest
from tiny_runs import TINY

from jugurk import agents
from jugurk.envs import jug
from jugurk.training import train
from jugurk.training.tasks.cards import CardTask


@pytest.mark.parametrize("players", [2, 5])
def test_the_last_tables_begin_every_game_with_cards_from_the_stock(players):
    rules = jug.Rules(players=players, max_turns=1)
    arena, player = CardTask([rules]).arena(400, 0, 1, hoards=0.25), agents.make("random", rules, 0)
    step, is_new, openings = arena.reset(), np.ones(400, bool), []
    for _ in range(60):
        seen = jug.GAME.records(step.observation)
        sizes, stock = np.rint(52 * seen["hand_sizes"][:, :players]), np.rint(52 * seen["stock"])
        assert (sizes.sum(1) + stock == 51)[is_new].all()
        assert (sizes[:300][is_new[:300]] == 5).all()
        np.testing.assert_array_equal(step.action_mask[is_new, :52], seen["hand"][is_new])
        np.testing.assert_array_equal(step.action_mask[is_new, 65], stock[is_new] > 0)
        openings.append(sizes[300:][is_new[300:]])
        step = arena.step(player.sample(step.observation, step.action_mask))
        is_new = step.terminated | step.truncated
    later = np.concatenate(openings[1:])
    assert (later.min(0) == 5).all()
    assert (later.max(0) > 20).all()


def test_only_jug_has_hoards(tmp_path):
    with pytest.raises(ValueError, match="hoards must be 0, because agurk"):
        train("agurk", tmp_path / "run", hoards=0.5, **TINY)
    assert not (tmp_path / "run").exists()
