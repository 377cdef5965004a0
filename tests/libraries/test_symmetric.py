"""Gymnasium with the symmetric encoding."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gym_helpers import IDS, Fixed, make, make_vec, play_out
from gymnasium.utils.env_checker import check_env, data_equivalence

from jugurk import agents
from jugurk.adapters.gymnasium import SymmetricPolicy
from jugurk.envs import agurk, jug

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
games = pytest.mark.parametrize("game", IDS)
SYMMETRIC = {"encoding": "symmetric"}


class Watching:
    """Takes the first choice on offer, and keeps what it was shown."""

    def probabilities(self, features, masks):
        self.shown = features, masks
        return Fixed(lowest=True).probabilities(features, masks)


@games
def test_check_env(game):
    check_env(gymnasium.make(IDS[game], **SYMMETRIC).unwrapped, skip_render_check=True)


@pytest.mark.parametrize(
    ("game", "options", "shape"),
    [
        ("jug", {"max_turns": 12}, (96, 24)),
        ("jug", {"players": 5, "variant": "hide"}, (96, 24)),
        ("agurk", {"elimination": True, "limit": 10}, (104, 8)),
    ],
)
def test_every_choice_on_offer_is_legal_and_every_feature_finite(game, options, shape):
    envs = make_vec(game, 64, "heuristic", illegal="raise", **SYMMETRIC, **options)
    assert (*envs.single_observation_space.shape, envs.single_action_space.n) == shape
    generator, (_, infos), ended = np.random.default_rng(0), envs.reset(seed=0), 0
    for _ in range(100):
        chosen = (generator.random((64, shape[1])) + infos["action_mask"]).argmax(axis=1)
        features, _, terminated, truncated, infos = envs.step(chosen)
        assert features in envs.observation_space
        assert infos["action_mask"][terminated | truncated].all()
        ended += (terminated | truncated).sum()
    assert ended > 64


@games
def test_a_policy_is_shown_as_an_agent_what_it_was_shown_in_training(game):
    plain, symmetric = make_vec(game, 16), make_vec(game, 16, **SYMMETRIC)
    (observations, infos), (features, choices) = plain.reset(seed=1), symmetric.reset(seed=1)
    policy = Watching()
    agent = agents.make(SymmetricPolicy(policy, plain.rules), plain.rules)
    agent.probabilities(observations, infos["action_mask"])
    assert data_equivalence(policy.shown, (features, choices["action_mask"]), exact=True)


def test_the_actions_of_a_choice_are_equally_likely():
    # Choice 0 picks a card outside the suit, which is hearts.
    deal = {"deck": ["2C", "7C", "3D", "8C", "4S", "9C", "5H", "10C", "6H", "JC", "AH"]}
    env, picks = make("jug", seat=0, **SYMMETRIC), []
    for seed in range(150):
        env.reset(seed=seed, options=deal)
        env.step(0)
        picks += env.view().picked
    assert env.step(0)[0][env.layout["kept"]].tolist() == [1, 1, 1, 0, 0, 0, 3 / 12]
    assert {card: picks.count(card) for card in picks} == pytest.approx(
        {"2C": 50, "3D": 50, "4S": 50}, abs=15
    )
    aec = jug.env()
    aec.reset(options=deal)
    seen = aec.observe("player_0")
    agent = agents.make(SymmetricPolicy(Watching(), aec.rules), aec.rules)
    (shares,) = agent.probabilities([seen["observation"]], [seen["action_mask"]])
    named = {aec.action_names[action]: shares[action] for action in shares.nonzero()[0]}
    assert named == pytest.approx({f"pick {card}": 1 / 3 for card in ("2C", "3D", "4S")})


@games
@pytest.mark.parametrize("choice", [None, -1, 256])
def test_an_illegal_choice_forfeits_or_changes_nothing(game, choice):
    env, strict = make(game, **SYMMETRIC), make(game, illegal="raise", **SYMMETRIC)
    choice = choice or env.reset(seed=0)[1]["action_mask"].argmin()
    env.reset(seed=0)
    assert env.step(choice)[-1]["forfeited"]
    legal = strict.reset(seed=0)[1]["action_mask"].argmax()
    copies = [copy.deepcopy(strict), pickle.loads(pickle.dumps(strict))]
    with pytest.raises(ValueError, match=f"choice {choice} is illegal.* are {legal}"):
        strict.step(choice)
    first, *others = ([each.step(legal), play_out(each)] for each in (strict, *copies))
    assert data_equivalence([first, first], others, exact=True)


def test_a_policy_that_answers_over_actions_is_named():
    class Plain:
        def probabilities(self, features, masks):
            return np.ones((len(masks), 13)) / 13

    step, rules = agurk.batch(2).reset(), agurk.Rules()
    agent = agents.make(SymmetricPolicy(Plain(), rules), rules)
    with pytest.raises(agents.AgentError, match=r"\(2, 13\), not \(2, 8\)"):
        agent.probabilities(step.observation, step.action_mask)
