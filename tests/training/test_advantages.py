import numpy as np
import pytest
from tiny_runs import collected, learner_for

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.training.advantages import Estimates, estimate
from jugurk.training.buffer import GAME_OVER, NO_ROW, PENDING, Decisions, Widths, link, settle
from jugurk.training.config import resolve
from jugurk.training.learner import Learner


def record(moves, players):
    """One table's decisions from (seat, whether it had a choice, rewards, whether it ended)."""
    decisions, size = Decisions.empty(len(moves), Widths(1, 0, 0, 2, players)), 0
    latest = np.full((1, players), NO_ROW)
    for seat, has_choice, rewards, ended in moves:
        link(decisions, size, latest, np.arange(has_choice), np.array([seat]))
        size += has_choice
        settle(decisions, latest, np.array([rewards], np.float32), np.array([ended]))
    decisions.probabilities[:] = 0.5
    return decisions.rows(0, size)


def estimated(decisions, critics, trace, action_values=True):
    out = Estimates.empty(len(critics), 2)
    estimate(decisions, np.float32(critics), action_values, trace, out)
    return out


def test_returns_follow_each_seat_when_one_moves_three_times_running():
    nothing = (0, 0)
    decisions = record(
        [
            (0, 1, nothing, False),
            (0, 1, nothing, False),
            (0, 1, nothing, False),
            (1, 1, (3, -3), False),
            (0, 0, nothing, False),  # forced, so it has no row
            (0, 1, nothing, False),
            (1, 1, (1, -1), True),
            (1, 1, nothing, False),  # the next game
        ],
        players=2,
    )
    assert decisions.following.tolist() == [1, 2, 4, 5, GAME_OVER, GAME_OVER, PENDING]
    assert decisions.reward.tolist() == [0, 0, 3, -3, 1, -1, 0]
    # Without action values, the critic's offsets must count for nothing.
    critics = [(value, 7, -2) for value in (0.1, 0.2, 0.3, -0.4, 0.5, -0.6, 9)]
    whole_game = estimated(decisions, critics, 1.0, action_values=False)
    np.testing.assert_allclose(whole_game.returns[:6], [4, 4, 4, -4, 1, -1], atol=1e-6)
    assert not whole_game.choice_advantages.any()
    # Row 4 has 1 - 0.5, row 2 has 3 + 0.5 - 0.3 + 0.5 / 2, and so on backwards.
    halfway = estimated(decisions, critics, 0.5, action_values=False).advantage
    np.testing.assert_allclose(halfway, [1.0125, 1.825, 3.45, -3.4, 0.5, -0.4, 0], atol=1e-6)


def test_advantages_with_action_values_on_paper():
    moves = [(0, 1, (0, 0), False), (1, 1, (0, 0), False), (0, 1, (1, -1), True)]
    decisions = record(moves, players=2)
    decisions.probabilities[:] = [(0.25, 0.75), (0.5, 0.5), (0.8, 0.2)]
    decisions.choice[:] = [0, 1, 1]
    # Q is (0.5, 0.1), (0.2, -0.6) and (0.3, 0.8), so V is 0.2, -0.2 and 0.4.
    found = estimated(decisions, [(0.1, 0.4, 0), (0, 0.2, -0.6), (0.3, 0, 0.5)], trace=0.5)
    expected = [(0.3, -0.1), (0.4, -0.4), (-0.1, 0.4)]
    np.testing.assert_allclose(found.choice_advantages, expected, atol=1e-6)
    # Row 2: 1 - 0.8. Row 1 gets row 2's luck: -1 + 0.4 + 0.6.
    # Row 0 gets row 1's luck: -0.4 + 0.4 + 0.2 / 2 - 0.5.
    np.testing.assert_allclose(found.advantage, [-0.4, 0, 0.2], atol=1e-6)
    np.testing.assert_allclose(found.returns, [0.1, -0.6, 1], atol=1e-6)


def test_luck_is_shared_among_the_seats_that_wait():
    moves = [(0, 1, (0, 0, 0), False), (1, 1, (0, 0, 0), False), (2, 1, (0, 0, 0), True)]
    found = estimated(record(moves, players=3), [(0, 0, 0), (0, 0, 0), (0, 0.6, -0.6)], trace=1.0)
    np.testing.assert_allclose(found.returns, [0.3, 0.3, 0], atol=1e-6)


def test_no_reward_is_lost_between_batches_or_on_other_seats_turns():
    paid = []

    def noted(steps):
        paid.append(np.abs(steps.rewards).sum())
        return np.zeros(len(steps.seat))

    rules = agurk.Rules(players=3, cards=4, reward="points", may_duck=True)
    learner, credited = (
        learner_for(rules, tables=8, batch=40, shaping=noted, action_values=False),
        0,
    )
    for _ in range(40):
        decisions, _, finished = collected(learner)
        credited += np.abs(decisions.reward[finished]).sum()
    credited += np.abs(learner.snapshot().arrays["rank0/pending.reward"]).sum()
    # Two rounds' rewards on one decision can cancel, but only if a whole round was forced.
    assert 1000 < credited == pytest.approx(sum(paid), rel=0.02)


def test_a_frozen_opponent_stays_frozen_while_its_weights_are_trained_on():
    rules, settings = jug.Rules(), {"tables": 64, "batch": 512, "minibatches": 2}
    first = Learner(resolve("jug", settings))
    frozen = agents.make(first.policy(), rules)
    step = jug.batch(tables=32, seed=0).reset()
    before = frozen.probabilities(step.observation, step.action_mask)
    second = Learner(resolve("jug", settings | {"opponents": [frozen]}), frozen.policy.checkpoint)
    for learner in (first, second):
        for _ in range(3):
            learner.iterate()
        assert not np.allclose(learner.policy().probabilities(*step[:2]), before)
    np.testing.assert_array_equal(frozen.probabilities(*step[:2]), before)
