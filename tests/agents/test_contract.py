"""Making agents and bringing your own, as a user does."""

import sys

import numpy as np
import pytest
from playing import each_game, started
from situations import positions

from jugurk import agents
from jugurk.envs import agurk, jug

RULES = agurk.Rules()

MODULE = """
import numpy as np

class First:
    def __init__(self, rules, seed, **options):
        self.given = rules, seed, options

    def probabilities(self, observations, masks):
        return np.eye(masks.shape[1])[masks.argmax(axis=1)]

def broken(rules, seed):
    raise KeyError("weights")

def empty(rules, seed):
    return object()
"""


class Answering:
    name = "mine"

    def __init__(self, answer):
        self.answer = answer

    def probabilities(self, observations, masks):
        return self.answer(masks)


@pytest.fixture
def my_module(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_agents", None)


@pytest.fixture(scope="module")
def rows():
    return positions(RULES)[1:]


@each_game
def test_both_games_have_the_common_agents(game):
    assert {"random", "heuristic", "search", "trained"} <= set(agents.names(game.Rules()))


def test_a_name_is_read_in_either_case(rows):
    typed, clean = (agents.make(name, RULES).sample(*rows) for name in (" Saver ", "saver"))
    assert typed.tolist() == clean.tolist()


@pytest.mark.usefixtures("my_module")
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("heuristik", "did you mean 'heuristic'"),
        ("liar", "built-in agent of agurk"),
        ("", "unknown agent ''"),
        ("runs/none", "no file, folder or built-in"),
        ("heuristic@5", "takes no options"),
        ("no_such_module:make", "No module named 'no_such_module'"),
        ("my_agents:second", "has no attribute 'second'"),
        ("my_agents:broken", "KeyError: 'weights'"),
        ("my_agents:empty", "has no method probabilities"),
    ],
)
def test_a_bad_name_gets_its_cause(name, message):
    with pytest.raises(agents.AgentError, match=message):
        agents.make(name, RULES)


def test_other_bad_arguments_are_named():
    with pytest.raises(TypeError, match="an agent must be a name"):
        agents.make(7, RULES)
    with pytest.raises(TypeError, match="rules must be"):
        agents.make("random", "agurk")
    with pytest.raises(ValueError, match="seed"):
        agents.make("random", RULES, seed=-1)
    with pytest.raises(agents.AgentError, match="plays jug, not agurk"):
        agents.make(agents.make("random", jug.Rules()), RULES)


@pytest.mark.usefixtures("my_module")
def test_a_factory_gets_the_rules_the_seed_and_its_options():
    agent = agents.make("my_agents:First", RULES, seed=3, depth=2)
    seen = started(agurk).observe("player_0")
    assert agent.policy.given == (RULES, 3, {"depth": 2})
    assert agent.act(seen) == seen["action_mask"].argmax()
    assert agent.values([seen["observation"]], [seen["action_mask"]]) is None


def _edits_the_mask(masks):
    masks[:] = 1
    return masks / 13


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda masks: masks * np.nan, "NaN"),
        (lambda masks: np.where(masks, np.inf, 0), "infinity"),
        (lambda masks: -1.0 * masks, "negative"),
        (lambda masks: np.ones(masks.shape) / 13, r"illegal action \d+ \(play"),
        (_edits_the_mask, "illegal action"),
        (lambda masks: masks * 2, "sum to"),
        (lambda masks: masks[0], "shape"),
        (lambda masks: None, "shape"),
        (lambda masks: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_broken_answer_names_the_agent_and_the_fault(rows, answer, message):
    with pytest.raises(agents.AgentError, match=f"agent 'mine' .*{message}"):
        agents.make(Answering(answer), RULES).sample(*rows)


def test_rows_of_another_game_or_seat_are_refused():
    agent, env = agents.make("heuristic", RULES), started(agurk)
    with pytest.raises(ValueError, match="agurk needs observations of shape"):
        agent.act(started(jug).observe("player_0"))
    with pytest.raises(ValueError, match="not the one to act"):
        agent.act(env.observe("player_1"))
    with pytest.raises(TypeError, match="action_mask"):
        agent.act(env.observe("player_0")["observation"])


def test_actions_are_sampled_in_proportion_and_follow_the_seed():
    mix = np.array([0, 0.7, 0, 0.2, 0.1, *[0] * 8])
    policy = Answering(lambda masks: masks * mix)
    rows = np.zeros((20_000, agurk.GAME.observation_size)), np.ones((20_000, 13))
    first, again, other = (agents.make(policy, RULES, seed).sample(*rows) for seed in (1, 1, 2))
    assert set(first) == {1, 3, 4}
    np.testing.assert_allclose(np.bincount(first, minlength=13) / 20_000, mix, atol=0.015)
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda seen: seen * 255, "observation 0 holds 255;"),
        (lambda seen: (seen * 255).astype(int), "observation 0 holds 255;"),
        (lambda seen: seen * 2 - 1, "holds -1;"),
        (lambda seen: np.where(seen == 1, np.nan, seen), "holds nan;"),
        (lambda seen: seen.astype(np.uint8), "not 0s and 1s"),
    ],
)
@pytest.mark.parametrize("method", ["probabilities", "values"])
def test_observations_on_another_scale_are_refused(rows, spoil, message, method):
    policy = Answering(lambda masks: masks / masks.sum(axis=1, keepdims=True))
    policy.values = lambda observations, masks: observations[:, 0]
    with pytest.raises(ValueError, match=message):
        getattr(agents.make(policy, RULES), method)(spoil(rows[0]), rows[1])


@pytest.mark.filterwarnings("ignore:the agent .* was not trained")
@pytest.mark.parametrize(
    ("game", "options"),
    [
        (jug, {}),
        (jug, {"players": 3, "variant": "hide", "max_turns": 1000, "tell": 0.3}),
        (agurk, {}),
        (agurk, {"players": 2, "limit": 400, "rounds": 30, "reward": "points"}),
    ],
)
def test_built_in_agents_play_from_bytes_as_from_floats(game, options):
    rules, batch = game.Rules(**options), game.batch(24, seed=1, **options)
    step, mover = batch.reset(), agents.make("heuristic", rules, 0)
    for _ in range(45):
        step = batch.step(mover.sample(step.observation, step.action_mask))
    small = np.rint(step.observation * 255).astype(np.uint8)
    for name in agents.names(rules):
        agent = agents.make(name, rules, 0)
        history = np.zeros((24, agent.history, len(game.event_layout)), int)
        exact, rounded = (
            agent.probabilities(seen, step.action_mask, history)
            for seen in (step.observation, small)
        )
        # The search samples its deals from the observation's bits, so it is a matter of chance.
        assert np.abs(exact - rounded).sum(axis=1).mean() / 2 < (
            0.4 if name == "search" else 0.02
        ), name


def test_an_agent_cannot_end_the_process_quietly(rows):
    with pytest.raises(agents.AgentError, match=r"tried to end the process, with sys.exit\(0\)"):
        agents.make(Answering(lambda masks: sys.exit(0)), RULES).sample(*rows)
    with pytest.raises(agents.AgentError, match="could not be made: it tried to end"):
        agents.make(lambda rules, seed: sys.exit(), RULES)
