"""Gymnasium with `history=`, and with opponents that remember."""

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
MODULES = {"jug": jug, "agurk": agurk}
SHORT = {"jug": {"players": 3, "max_turns": 8}, "agurk": {"players": 3, "rounds": 2, "cards": 3}}


class Reader(Fixed):
    """Plays as `Fixed` does, and keeps the histories that it was given."""

    def __init__(self, history):
        super().__init__()
        self.history, self.read = history, []

    def probabilities(self, observations, masks, histories):
        self.read += list(histories.copy())
        return super().probabilities(observations, masks)


class Player:
    """Plays by its seed and by how many games it has finished."""

    def __init__(self, rules, seed):
        self.generator, self.asked, self.ends = np.random.default_rng(seed), [], []

    def choose(self, view, events, legal):
        self.asked.append((view.seat, events))
        return legal[(self.generator.integers(100) + len(self.ends)) % len(legal)]

    def finish(self, events, reward):
        self.ends.append((events[-1].kind, reward))


def watched(made):
    return lambda rules, seed: made.append(Player(rules, seed)) or made[-1]


def aec_histories(game, length, seed):
    """Each move's seat and its history then, followed by every seat's at the end."""
    env = MODULES[game].env(history=length, **SHORT[game])
    env.reset(seed=seed)
    moves = []
    while (seen := env.observe(env.agent_selection))["action_mask"].any():
        moves.append((env.agents.index(env.agent_selection), seen["history"]))
        env.step(Fixed().actions(seen["observation"][None], seen["action_mask"][None])[0])
    return moves, [env.observe(seat)["history"] for seat in env.agents]


@games
@pytest.mark.parametrize("encoding", ["plain", "symmetric"])
def test_check_env(game, encoding):
    env = gymnasium.make(IDS[game], history=6, encoding=encoding, opponents=Player)
    check_env(env.unwrapped, skip_render_check=True)


@games
@pytest.mark.parametrize(("own", "theirs"), [(4, 9), (9, 4), (None, 4)])
def test_learner_and_opponents_read_what_the_aec_environment_shows(game, own, theirs):
    moves, ends = aec_histories(game, 9, seed=2)
    reader = Reader(theirs)
    steps = play_out(make(game, reader, seat=1, history=own, **SHORT[game]), seed=2)
    np.testing.assert_array_equal(
        reader.read, [rows[-theirs:] for seat, rows in moves if seat != 1]
    )
    if own:
        expected = [rows for seat, rows in moves if seat == 1] + [ends[1]]
        histories = [observation["history"] for observation, *_ in steps]
        np.testing.assert_array_equal(histories, np.array(expected)[:, -own:])


@games
def test_a_final_observation_has_the_old_games_last_events(game):
    envs = make_vec(game, 3, seat=0, history=4, autoreset_mode="SameStep")
    kind, kinds = MODULES[game].event_layout["kind"], MODULES[game].event_kinds
    actions = envs.reset(seed=0)[1]["action_mask"].argmax(axis=1)
    actions[1] = -1
    observations, *_, infos = envs.step(actions)
    assert observations in envs.observation_space
    assert infos["_final_obs"].tolist() == [False, True, False]
    assert infos["final_obs"][1] in envs.single_observation_space
    assert infos["final_obs"][1]["history"][-1, kind] == kinds["forfeit"]
    assert observations["history"][1, -1, kind] == kinds["hand"]


def test_a_symmetric_policy_may_read_the_history():
    reader, rules = Reader(3), agurk.Rules()
    step = agurk.batch(2, seed=0, history=8).reset()
    agent = agents.make(SymmetricPolicy(reader, rules), rules)
    agent.probabilities(step.observation, step.action_mask, step.history)
    np.testing.assert_array_equal(reader.read, step.history[:, -3:])


@games
def test_each_seat_has_a_player_that_lives_for_a_series_and_hears_of_each_end(game):
    made = []
    env = make(game, watched(made), series=3, **SHORT[game])
    games_played = [play_out(env, seed) for seed in [4] + [None] * 8]
    players = [player for player in made if player.asked]
    assert [len(player.ends) for player in players] == [3] * 6
    for number, steps in enumerate(games_played):
        pair = players[number // 3 * 2 :][:2]
        seats = [seat for player in pair for seat in {seat for seat, _ in player.asked}]
        assert sorted([*seats, steps[0][1]["seat"]]) == [0, 1, 2]
        earned = sum(step[1] for step in steps[1:])
        assert earned + sum(player.ends[number % 3][1] for player in pair) == pytest.approx(0)


def test_a_player_hears_of_the_learners_forfeit():
    made = []
    env = make("jug", watched(made), seat=0)
    env.reset(seed=0)
    env.step(-1)
    assert made[-1].ends == [("forfeit", 1)]


@games
def test_a_seed_fixes_players_and_a_copy_plays_on_identically(game):
    def game_by_game(envs, steps):
        return [envs.step(envs.action_masks().argmax(axis=1)) for _ in range(steps)]

    first, second = (make_vec(game, 3, [Player, "random", Player], series=2) for _ in range(2))
    second.reset(seed=9)
    game_by_game(second, 5)
    for envs in (first, second):
        envs.reset(seed=1)
        game_by_game(envs, 3)
    runs = [game_by_game(envs, 40) for envs in (copy.deepcopy(first), first, second)]
    assert data_equivalence(runs[0], runs[1], exact=True)
    assert data_equivalence(runs[1], runs[2], exact=True)
    unpickled = pickle.loads(pickle.dumps(first))
    assert data_equivalence(game_by_game(unpickled, 20), game_by_game(first, 20), exact=True)


def test_a_player_that_chooses_badly_is_named():
    class Careless(Player):
        def choose(self, view, events, legal):
            return 99

    with pytest.raises(agents.AgentError, match=r"Careless.*move 1 .*99"):
        make("agurk", Careless, seat=1).reset(seed=0)
