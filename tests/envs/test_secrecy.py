"""A seat learns every public fact, and nothing of the cards that it has not seen."""

import copy
import itertools
import random

import numpy as np
import pytest
from playing import (
    SETUPS,
    deck_dealing,
    each_game,
    each_setup,
    moves,
    play,
    random_options,
    shuffled_deck,
    started,
)
from referee import ACCEPT, DECK, SAY, AgurkReferee, JugReferee

from jugurk import agents
from jugurk.envs import agurk, jug


def jug_twin(rules, deck, actions, seat, chance):
    """The same game, with all the cards that `seat` has not seen exchanged at random."""
    referee = JugReferee(rules, deck, rules.players - 1)
    seen = {referee.face_up, *referee.hands[seat]}
    for action in actions:
        referee.play(action)
        seen.update(referee.hands[seat], referee.turned_up)
    unseen = [card for card in deck if card not in seen]
    twins = dict(zip(unseen, chance.sample(unseen, len(unseen)), strict=True))
    exchanged = [twins.get(card, card) for card in DECK]
    return (
        [twins.get(card, card) for card in deck],
        [DECK.index(exchanged[action]) if action < SAY else action for action in actions],
    )


def agurk_twin(rules, deck, actions, seat, chance):
    """The same round, after those exchanges of unseen cards that leave every play as it was."""

    def replayed(deck):
        referee = AgurkReferee(rules, deck, rules.players - 1)
        for action in actions:
            if action not in referee.legal():
                return None
            referee.play(action)
        return referee.hands[seat], referee.played

    facts = replayed(deck)
    seen = set(facts[0]).union(*facts[1])
    unseen = [place for place, card in enumerate(deck) if card not in seen]
    for one in unseen:
        other, twin = chance.choice(unseen), list(deck)
        twin[one], twin[other] = twin[other], twin[one]
        deck = twin if replayed(twin) == facts else deck
    return deck, actions


def twins(game, options, seed, to_act=False):
    """Two tables in mid-game that an agent cannot tell apart, and that agent."""
    chance = random.Random(seed)
    deck = shuffled_deck(options, chance)

    def replayed(deck, actions):
        env = started(game, seed, deck, **options)
        for action in actions:
            env.step(action)
        return env

    env = replayed(deck, [])
    longest = 60 if game is jug else env.rules.players * (env.rules.cards - 1)
    actions = list(itertools.islice(moves(env, seed), longest))
    actions = actions[: chance.randrange(len(actions))]
    env = replayed(deck, actions)
    agent = env.agent_selection if to_act else chance.choice(env.agents)
    exchange = jug_twin if game is jug else agurk_twin
    twin = replayed(*exchange(env.rules, deck, actions, env.agents.index(agent), chance))
    return env, twin, agent


def knowledge(env, agent):
    seen = env.observe(agent)
    return (
        [array.tolist() for array in seen.values()],
        env.view(agent),
        env.events(agent),
        env.infos,
    )


@each_game
def test_unseen_cards_change_no_observation_view_event_or_text(game):
    other_hands = 0
    for seed in range(120):
        options = random_options(game, random.Random(seed)) | {"render_mode": "ansi", "history": 64}
        env, twin, agent = twins(game, options, seed)
        assert knowledge(env, agent) == knowledge(twin, agent)
        assert env.view("public") == twin.view("public")
        assert env.events("public") == twin.events("public")
        assert env.render() == twin.render()
        assert env.render(agent) == twin.render(agent)
        if env.view("all").hands != twin.view("all").hands:
            other_hands += 1
            assert env.render("all") != twin.render("all")
    assert other_hands > 100


@each_setup
def test_unseen_cards_change_no_picture(game, options):
    env, twin, agent = twins(game, options | {"render_mode": "rgb_array"}, seed=3)
    assert np.array_equal(env.render(), twin.render())
    assert np.array_equal(env.render(agent), twin.render(agent))
    assert not np.array_equal(env.render("all"), twin.render("all"))


@pytest.mark.filterwarnings("ignore:.*was not trained for")
@pytest.mark.parametrize(
    ("setup", "name"),
    [(setup, name) for setup, (game, _) in SETUPS.items() for name in agents.names(game.Rules())],
)
def test_unseen_cards_change_no_agents_answer(setup, name):
    for seed in range(3):
        *tables, agent = twins(*SETUPS[setup], seed, to_act=True)
        answers = []
        for env in tables:
            seen, player = env.observe(agent), agents.make(name, env.rules, seed=0)
            weights = player.probabilities([seen["observation"]], [seen["action_mask"]])
            answers.append((weights.tolist(), player.act(seen)))
        assert answers[0] == answers[1]


@pytest.mark.parametrize("variant", ["several", "hide"])
def test_picks_are_private_even_of_cards_that_others_saw_taken(variant):
    def others_know(env, layer):
        return [knowledge(env, agent) for agent in env.agents if agent != layer]

    known_cards_laid = 0
    for seed in range(6):
        chance = random.Random(seed)
        env = started(jug, seed, players=3, variant=variant, tell=0, max_turns=12)
        for _ in moves(env, seed):
            layer = env.agent_selection
            view = env.view(layer)
            if view.answering or view.picked or view.to_act is None or len(view.hand) < 4:
                continue
            tables = [copy.deepcopy(env) for _ in range(3)]
            for table, count in zip(tables, (1, 3, 3), strict=True):
                cards = chance.sample(view.hand, count)
                play(table, *(f"pick {card}" for card in cards))
                assert others_know(table, layer) == others_know(env, layer)
                play(table, "say 7")
                known = table.view(table.agent_selection).seen_with[view.seat]
                known_cards_laid += len(set(cards) & set(known))
            single, several, others = tables
            assert others_know(single, layer) == others_know(several, layer)
            several.step(ACCEPT)
            others.step(ACCEPT)
            assert others_know(several, layer) == others_know(others, layer)
    assert known_cards_laid > 20


def test_a_tell_does_not_say_how_many_cards_there_were():
    deck = deck_dealing("2C 3C 4C 5C 6C", "2D 3D 4D 5D 6D")
    two, four = (started(jug, deck=deck, tell=1) for _ in range(2))
    play(two, "pick 2C", "pick 3C", "say 7")
    play(four, "pick 2C", "pick 3C", "pick 4C", "pick 5C", "say 7")
    assert knowledge(two, "player_1") == knowledge(four, "player_1")


JUG_TABLE = jug, deck_dealing("7H 8H 2C 3C 4C", "9H 2D 3D 4D 5D", "2S 3S 4S 5S 6S", then="AH")
AGURK_TABLE = agurk, deck_dealing("2C 3C 4C 5C", "6D 7D 8D 9D", "10H JH QH KH")
PUBLIC_FACTS = {
    "a draw": (JUG_TABLE, "{}pick 2C,say 7,accept", "", "draw,"),
    "an announcement": (JUG_TABLE, "pick 2C,say {}", "7", "8"),
    "an earlier announcement": (JUG_TABLE, "pick 2C,say {},accept,pick 2D,say 9", "7", "8"),
    "an announcement onto an old pile": (JUG_TABLE, "pick 2C,say {},JUG", "7", "8"),
    "a tell": (JUG_TABLE, "pick 2C,{}say 7", "", "pick 3C,"),
    "a true size": (JUG_TABLE, "pick 2C,pick 3C,{}say 7,accept", "", "pick 4C,"),
    "an answer": (JUG_TABLE, "pick 7H,say 7,{}", "JUG", "FLERE KORT"),
    "a card turned up and taken back": (JUG_TABLE, "pick {},say 7,JUG", "2C", "3C"),
    "a card turned up and handed over": (JUG_TABLE, "pick {},say 7,FLERE KORT", "2C", "3C"),
    "a card in this trick": (AGURK_TABLE, "play {},play 9", "2", "3"),
    "a card in an earlier trick": (AGURK_TABLE, "play {},play 9,play K,play Q", "2", "3"),
}


@pytest.mark.parametrize(
    ("table", "script", "one", "other"), PUBLIC_FACTS.values(), ids=PUBLIC_FACTS
)
def test_a_public_fact_changes_a_bystanders_observation(table, script, one, other):
    game, deck = table
    options = {"tell": 1} if game is jug else {"cards": 4}
    observations = []
    for fact in (one, other):
        env = started(game, deck=deck, players=3, **options)
        play(env, *script.format(fact).split(","))
        observations.append(env.observe("player_2")["observation"])
    assert not np.array_equal(*observations)


def test_a_last_card_shown_changes_the_next_rounds_observation():
    observations = []
    for last_card in ("5C", "6C"):
        deck = deck_dealing(f"2C 3C {last_card}", "8D 9D KD")
        env = started(agurk, deck=deck, players=2, cards=3)
        play(env, "play 2", "play 8", "play 9", "play 3")
        observations.append(env.observe("player_1")["observation"])
    assert not np.array_equal(*observations)
