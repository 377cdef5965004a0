"""What a seat is told, and the environment that tells it."""

import copy
import random
import re

import pytest
from chat_server import offered

from jugurk.adapters import text
from jugurk.adapters.text.prompt import Prompter
from jugurk.adapters.text.reader import read_move
from jugurk.adapters.text.situation import SITUATIONS
from jugurk.envs import agurk, jug
from jugurk.envs.aec import CardEnv

prompt = Prompter().prompt
RULES = [
    jug.Rules(max_turns=12),
    jug.Rules(players=4, variant="hide", max_turns=12, tell=0.6),
    jug.Rules(players=3, max_cards=1, wrong_caller_lays=True, max_turns=12),
    jug.Rules(max_cards=2, cards=3, ranks=4, suits=2, max_draws=1, max_turns=12),
    agurk.Rules(rounds=2),
    agurk.Rules(players=3, cards=4, limit=9, beat="highest", may_duck=True, elimination=True),
]


def spelled(situation, chance):
    """Any legal move, a word at a time."""
    said = []
    while words := situation.next_words(said):
        said.append(chance.choice([*words, *words[-1:] * 3]))
    return " ".join(said)


def positions(rules, games=2):
    env, chance = CardEnv(rules), random.Random(0)
    for seed in range(games):
        env.reset(seed)
        while (
            legal := env.observe(agent := env.agent_selection)["action_mask"].nonzero()[0].tolist()
        ):
            situation = SITUATIONS[rules.game](rules, env.events(agent), legal)
            yield env, situation
            for action in read_move(spelled(situation, chance), situation):
                env.step(action)


def names_of(move):
    """The game's own names for a move's actions, worked out without the reader."""
    verb, *rest = move.split()
    if verb == "lay":
        return [*(f"pick {card}" for card in rest[:-2]), f"say {rest[-1][:-1]}"]
    return [f"play {rest[0][:-1]}" if verb == "play" else move.removeprefix("call ")]


@pytest.mark.parametrize("rules", RULES)
def test_every_move_that_a_prompt_offers_is_read_back_as_that_move(rules):
    for env, situation in positions(rules):
        moves, firsts = offered(prompt(situation)), set()
        assert set(situation.moves()) <= set(moves)
        for move in [*moves, spelled(situation, random.Random(len(moves)))]:
            actions = read_move(f"MOVE: {move}", situation)
            assert [env.action_names[action] for action in actions] == names_of(move)
            firsts.add(actions[0])
        assert firsts == set(situation.legal)
        # The game itself refuses an illegal action.
        twin = copy.deepcopy(env)
        for action in read_move(max(moves, key=len), situation):
            twin.step(action)


@pytest.mark.parametrize("rules", RULES)
def test_what_is_worked_out_from_the_events_is_what_the_table_shows(rules):
    for env, situation in positions(rules, games=6):
        told, view = prompt(situation), env.view(env.agent_selection)
        assert f"Your hand: {' '.join(view.hand)}\n" in told
        numbers = list(map(int, re.findall(r"has (\d+)", " ".join(situation.standing()))))
        if rules.game == "agurk":
            assert numbers == list(view.scores)
            assert set(re.findall(r"(\w+) from player", told)) == set(view.trick) - {None}
            continue
        sizes = list(view.hand_sizes)
        if view.answering:
            sizes[view.lay.seat] = view.lay.hand_before
        assert numbers == [*sizes, view.pile - view.answering, view.stock]


def dealt(hand="3C 9D 10S AS QH", **options):
    env = text.env(jug.Rules(tell=0), **options)
    pairs = zip(hand.split(), ["4C", "5C", "6C", "7C", "8C"], strict=True)
    env.reset(0, {"deck": [*(card for pair in pairs for card in pair), "2H"]})
    return env


def test_neither_a_reply_nor_a_retry_nor_the_cards_laid_reach_another_seat():
    honest, liar = dealt(), dealt("2C 9D 10S KS JD")
    honest.step("lay QH as QH")
    liar.step("I am about to bluff")
    liar.step("Still bluffing. MOVE: lay 2C 9D as QH")
    assert honest.last() == liar.last()
    assert honest.observe("player_0") != liar.observe("player_0")
    liar.step("FLERE KORT")
    assert "player_1 calls FLERE KORT: right. Turned up: 2C 9D." in liar.observe("player_1")
    assert "bluff" not in liar.observe("player_0")


def test_the_prompt_has_the_rules_under_the_options_in_play():
    env = text.env(jug.Rules(variant="hide", max_turns=7, tell=0.4))
    env.reset()
    told = env.last()[0]
    assert all(part in told for part in ("GJEMMER", "7 turns", "40%", "hides the rest"))
    assert "FLERE" not in told


def test_a_short_prompt_has_the_position_but_neither_the_rules_nor_the_story():
    whole, short = dealt().last()[0], dealt(rulebook=False, recall=0).last()[0]
    assert short.endswith(whole[whole.index("The suit is hearts. Turns") :])
    assert "you are player_0" in short
    assert not any(part in short for part in ("FLERE KORT", "is dealt"))


def test_one_retry_names_the_cause_and_a_second_failure_forfeits():
    env = dealt()
    env.step("lay 4C as QH")
    assert env.agent_selection == "player_0"
    assert "4C is not in your hand" in env.last()[0]
    env.step("hm")
    assert env.rewards == {"player_0": -1, "player_1": 1}
    counts = {name: count for name, count in env.infos["player_0"]["counts"].items() if count}
    assert counts == {"questions": 1, "retries": 1, "illegal": 1, "unreadable": 1}


def test_a_second_failure_may_be_a_random_move_instead():
    envs = dealt(illegal="random"), dealt(illegal="random")
    for env in envs:
        env.step("")
        env.step("draw or accept")
    assert envs[0].events("all") == envs[1].events("all") != dealt().events("all")
    assert envs[0].infos["player_0"]["counts"]["random_moves"] == 1
    assert not any(envs[0].terminations.values())


@pytest.mark.parametrize("rules", [RULES[1], agurk.Rules(rounds=3, cards=3, reward="points")])
def test_the_usual_loop_collects_the_games_rewards(rules):
    env, twin, chance = text.env(rules, recall=9), CardEnv(rules), random.Random(1)
    earned, wanted = (dict.fromkeys(env.possible_agents, 0.0) for _ in range(2))
    env.reset(seed=5)
    twin.reset(seed=5)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        assert env.observation_space(agent).contains(observation)
        earned[agent] += reward
        if terminated or truncated:
            env.step(None)
        elif "Try once more" not in observation:
            env.step("pass")
        else:
            env.step(move := chance.choice(info["moves"]))
            for name in names_of(move):
                twin.step(twin.action_names.index(name))
                wanted = {each: wanted[each] + twin.rewards[each] for each in wanted}
    assert env.events("all") == twin.events("all")
    assert earned == pytest.approx(wanted)
    assert "earlier events left out" in observation


def test_bad_use_is_named():
    with pytest.raises(AssertionError, match="reset"):
        text.env(jug.Rules()).step("draw")
    with pytest.raises(AssertionError, match="reset"):
        text.env(jug.Rules()).observe("player_0")
    with pytest.raises(TypeError, match="in words"):
        dealt().step(65)
    with pytest.raises(ValueError, match="'forfeit', 'random'"):
        dealt(illegal="raise")
    with pytest.raises(TypeError, match="Rules"):
        text.env("jug")
