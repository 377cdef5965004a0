import numpy as np
import pytest
import torch

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.training.advantages import (
    GAME_OVER,
    NO_ROW,
    PENDING,
    estimate_advantages,
    subtract_control_variates,
)
from jugurk.training.buffer import Decisions, admit, settle
from jugurk.training.distributed import Ranks
from jugurk.training.learner import Learner
from jugurk.training.settings import Settings
from jugurk.training.tasks.cards import CardArena, CardTask

CPU = Ranks(torch.device("cpu"))


def record(moves, players):
    """One table's decisions from (seat, choices on offer, rewards, whether the game ended)."""
    decisions, size = Decisions.empty(len(moves) + 1, 1, 2, players), 0
    latest, table = np.full((1, players), NO_ROW), np.array([0])
    for seat, offered, rewards, ended in moves:
        choices = np.array([[0, offered - 1]], np.int8)
        features, rows = np.zeros((1, 1), np.float32), np.zeros(1, np.int64)
        size = admit(decisions, size, latest, table, np.array([seat]), features, choices, rows)
        settle(decisions, latest, np.array([rewards], np.float32), np.array([ended]))
    return decisions.rows(0, size)


def advantages(decisions, expected, chosen, trace):
    out = np.zeros_like(decisions.reward)
    expected, chosen = np.float32(expected), np.float32(chosen)
    estimate_advantages(decisions.following, decisions.reward, expected, chosen, trace, out)
    return out


def test_returns_follow_each_seat_when_one_moves_three_times_running():
    nothing = (0, 0)
    decisions = record(
        [
            (0, 2, nothing, False),
            (0, 2, nothing, False),
            (0, 2, nothing, False),
            (1, 2, (3, -3), False),
            (0, 1, nothing, False),  # forced, so it has no row
            (0, 2, nothing, False),
            (1, 2, (1, -1), True),
            (1, 2, nothing, False),  # the next game
        ],
        players=2,
    )
    assert decisions.following.tolist() == [1, 2, 4, 5, GAME_OVER, GAME_OVER, PENDING]
    assert decisions.reward.tolist() == [0, 0, 3, -3, 1, -1, 0]
    values = [0.1, 0.2, 0.3, -0.4, 0.5, -0.6, 9]
    whole_game = advantages(decisions, values, values, 1.0)
    np.testing.assert_allclose(whole_game[:6] + values[:6], [4, 4, 4, -4, 1, -1], atol=1e-6)
    # By hand: row 4 has 1 - 0.5, row 2 has 3 + 0.5 - 0.3 + 0.5 / 2, and so on backwards.
    halfway = advantages(decisions, values, values, 0.5)
    np.testing.assert_allclose(halfway, [1.0125, 1.825, 3.45, -3.4, 0.5, -0.4, 0], atol=1e-6)


@pytest.mark.parametrize("result", [1.0, -1.0])
def test_a_perfect_critic_cancels_the_other_seats_dice(result):
    # Seat 1 decides the game with a fair coin, after seat 0's move.
    decisions = record([(0, 2, (0, 0), False), (1, 2, (-result, result), True)], players=2)
    expected, chosen = np.float32([0, 0]), np.float32([0, result])
    subtract_control_variates(decisions.waiting, chosen - expected, decisions.reward)
    assert advantages(decisions, expected, chosen, 1.0).tolist() == [0, 0]


def test_no_reward_is_lost_between_batches_or_on_other_seats_turns(monkeypatch):
    rules = agurk.Rules(players=3, cards=4, reward="points", may_duck=True)
    learner = Learner(CardTask([rules]), Settings(tables=8, batch=40), CPU)
    rollout, generator = learner._rollout, np.random.default_rng(0)
    paid, real_step = [], CardArena.step

    def step(arena, actions):
        result = real_step(arena, actions)
        paid.append(np.abs(result.rewards[rollout._latest != NO_ROW]).sum())
        return result

    monkeypatch.setattr(CardArena, "step", step)
    credited = games = 0
    for _ in range(40):
        decisions, _, ended, _ = rollout.gather(learner.networks.policy, generator, np.inf)
        credited += np.abs(decisions.reward[decisions.following != PENDING]).sum()
        games += ended
    credited += np.abs(decisions.reward[decisions.following == PENDING]).sum()
    assert games > 10
    # Two rounds' rewards on one decision can cancel, but only if a whole round was forced.
    assert credited == pytest.approx(sum(paid), rel=0.02)


def test_a_frozen_opponent_stays_frozen_while_its_weights_are_trained_on():
    rules, settings = jug.Rules(), Settings(tables=64, batch=512, minibatches=2)
    first = Learner(CardTask([rules]), settings, CPU)
    frozen = agents.make(first.policy(), rules)
    step = jug.batch(tables=32, seed=0).reset()
    before = frozen.probabilities(step.observation, step.action_mask)
    second = Learner(CardTask([rules]), settings, CPU, [frozen], frozen.policy.checkpoint)
    for learner in (first, second):
        for _ in range(3):
            learner.iterate()
        assert not np.allclose(learner.policy().probabilities(*step[:2]), before)
    np.testing.assert_array_equal(frozen.probabilities(*step[:2]), before)
