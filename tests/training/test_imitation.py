import entrants
import numpy as np
import pytest
import torch

from jugurk import agents
from jugurk.agents.neural.policy import policy_of
from jugurk.envs import agurk, jug
from jugurk.envs.core.tables import Tables
from jugurk.training.cloning import fitting
from jugurk.training.cloning.imitation import imitate

SHORT = agurk.Rules(players=2, cards=5, rounds=1)


@pytest.fixture(autouse=True)
def few_updates(monkeypatch):
    monkeypatch.setattr(fitting, "_FEWEST_UPDATES", 80)


def openings(rules):
    tables = Tables(rules, 200, seed=99, history=4)
    tables.start(rows := tables.all_rows)
    return *tables.observe(rows), tables.histories(rows)


@pytest.mark.parametrize(("teacher", "like"), [("highest", "highest"), (entrants.First, "lowest")])
def test_a_policy_and_a_player_are_imitated_on_new_deals(teacher, like):
    saved = imitate(teacher, SHORT, hidden=[16], decisions=500)
    seen = openings(SHORT)[:2]
    wanted = agents.make(like, SHORT).probabilities(*seen)
    assert (policy_of(saved, SHORT).probabilities(*seen) * wanted).sum(axis=1).min() > 0.9


def test_a_mixed_strategy_is_imitated_in_its_proportions():
    rules = jug.Rules(max_turns=6)
    saved = imitate("heuristic", rules, hidden=[32], history=4, decisions=4000)
    assert (saved.header.encoding, saved.header.history) == ("symmetric", 4)
    assert saved.widths("policy")[1:-1] == (32,)
    seen = openings(rules)
    wanted = agents.make("heuristic", rules).probabilities(*seen)
    distance = np.abs(policy_of(saved, rules).probabilities(*seen) - wanted).sum(axis=1) / 2
    assert distance.mean() < 0.1


def test_a_seed_fixes_the_weights_and_pytorch_is_left_as_it_was():
    def weights(seed):
        saved = imitate("heuristic", SHORT, hidden=[8], decisions=100, seed=seed)
        return saved.arrays["policy/layers.0.weight"]

    before = torch.get_rng_state(), torch.get_num_threads()
    first = weights(1)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]
    with torch.no_grad():
        assert np.array_equal(weights(1), first)
    assert not np.array_equal(weights(2), first)
