"""Agurk against the referee, over random options."""

import functools
import random

import numpy as np
import pytest
from playing import deck_of, random_options, seat_rows, started
from referee import DECK, RANKS, AgurkReferee, rank, value

from jugurk.envs import agurk


class RememberingReferee(AgurkReferee):
    """Also notes what a card below the one to match says of the rest of that hand."""

    def deal(self, deck):
        super().deal(deck)
        self.floor = [2 for _ in self.seats]
        self.ceiling = [14 for _ in self.seats]

    def play(self, action):
        if self.trick and action < self.to_match():
            self.floor[self.seat] = action + 2
            if not self.rules.may_duck:
                self.ceiling[self.seat] = min(self.ceiling[self.seat], self.to_match() + 1)
        super().play(action)

    def face_up(self, seat):
        last_card = self.terminated and seat in self.shown
        return self.played[seat] + ([self.shown[seat]] if last_card else [])


def expected_observation(referee, me):
    rules = referee.rules
    order = [(me + offset) % rules.players for offset in referee.seats]
    each_seat = functools.partial(seat_rows, order, 8)

    def quarters(cards):
        return np.bincount([rank(card) for card in cards], minlength=13) / 4

    def values_of(cards):
        return each_seat(lambda seat: value(cards[seat]) / 14 if seat in cards else 0)

    rounds_left = rules.rounds - referee.rounds if rules.rounds else 0
    return {
        "hand": quarters(referee.hands[me]),
        "to_match": [index == referee.to_match() for index in range(13)],
        "played": each_seat(lambda seat: quarters(referee.face_up(seat)), 13),
        "seats": each_seat(lambda _: 1),
        "playing": each_seat(lambda seat: seat in referee.playing),
        "to_act": each_seat(lambda seat: seat == referee.seat and not referee.terminated),
        "dealer": each_seat(lambda seat: seat == referee.dealer),
        "leader": each_seat(lambda seat: seat == referee.leader),
        "hand_sizes": each_seat(lambda seat: len(referee.hands[seat]) / 8),
        "trick": values_of(dict(referee.trick)),
        "floor": each_seat(lambda seat: referee.floor[seat] / 14),
        "ceiling": each_seat(lambda seat: referee.ceiling[seat] / 14),
        "shown": values_of(referee.shown),
        "scores": each_seat(lambda seat: referee.scores[seat] / (rules.limit + 13)),
        "round": referee.rounds / (referee.rounds + 10),
        "rounds_left": rounds_left and 1 / rounds_left,
        "cards": rules.cards / 8,
        "limit": rules.limit / 1000,
        "beat_highest": rules.beat == "highest",
        "may_duck": rules.may_duck,
        "ties_all": rules.ties == "all",
        "elimination": rules.elimination,
        "reward_points": rules.reward == "points",
    }


def check_observation(env, referee, me):
    seen = env.observe(f"player_{me}")
    legal = referee.legal() if me == referee.seat else []
    assert np.flatnonzero(seen["action_mask"]).tolist() == legal
    expected = expected_observation(referee, me)
    for name, place in agurk.layout.items():
        assert np.abs(seen["observation"][place] - expected[name]).max() < 1e-6, name
    assert all(referee.floor[me] <= value(c) <= referee.ceiling[me] for c in referee.hands[me])


def check_view(env, referee, me):
    view, seats = env.view(f"player_{me}"), referee.seats
    assert sorted(view.hand) == sorted(referee.hands[me])
    assert view.hands == tuple(view.hand if seat == me else None for seat in seats)
    assert list(view.hand_sizes) == [len(hand) for hand in referee.hands]
    assert list(map(sorted, view.played)) == [sorted(referee.face_up(seat)) for seat in seats]
    assert view.trick == tuple(map(dict(referee.trick).get, seats))
    assert view.shown == tuple(map(referee.shown.get, seats))
    assert view.to_match == (RANKS[referee.to_match()] if referee.trick else None)
    assert (view.dealer, view.leader) == (referee.dealer, referee.leader)
    assert view.to_act == (None if referee.terminated else referee.seat)
    assert view.round == referee.rounds + (not referee.terminated)
    assert (list(view.scores), list(view.penalties)) == (referee.scores, referee.penalties)
    assert view.playing == tuple(seat in referee.playing for seat in seats)
    assert list(view.winners) == referee.winners


def check_table(env, referee):
    assert list(env.rewards.values()) == pytest.approx(referee.rewards)
    assert set(env.terminations.values()) == {referee.terminated}
    assert set(env.truncations.values()) == {False}
    assert env.agents == env.possible_agents
    if not referee.terminated:
        assert env.agent_selection == f"player_{referee.seat}"
        assert np.flatnonzero(env.last()[0]["action_mask"]).tolist() == referee.legal()


def cases_met(referee):
    shown = sorted(map(rank, referee.shown.values()))
    seats_out = referee.rules.players - len(referee.playing)
    return {
        "play with seats out": seats_out > 1 and not referee.terminated,
        "nobody left in": not referee.playing,
        "a tie for one loser": shown[-2:-1] == shown[-1:] != [] and referee.rules.ties == "last",
        "several losers": np.count_nonzero(referee.penalties) > 1,
        "a shared win": len(referee.winners) > 1,
        "a win for all": len(referee.winners) == referee.rules.players,
        "an end below the limit": referee.terminated and max(referee.scores) < referee.rules.limit,
    }


def test_the_game_agrees_with_the_referee():
    met = set()
    # Two seats with a low limit reach the rarest endings.
    level = {"players": 2, "cards": 3, "limit": 1, "ties": "all", "elimination": True}
    for seed in range(180):
        chance = random.Random(seed)
        options = random_options(agurk, chance) | (level if seed % 3 == 0 else {})
        deck, dealer = chance.sample(DECK, 52), chance.randrange(options["players"])
        env = started(agurk, seed, deck, dealer, **options)
        referee = RememberingReferee(env.rules, deck, dealer)
        while not referee.terminated:
            action = chance.choice(referee.legal())
            env.step(action)
            referee.play(action)
            if referee.awaits_deck:
                assert deck_of(env) != deck
                deck = deck_of(env)
                assert sorted(deck) == sorted(DECK)
                referee.deal(deck)
            check_table(env, referee)
            for seat in referee.seats if referee.terminated else [chance.choice(referee.seats)]:
                check_observation(env, referee, seat)
                check_view(env, referee, seat)
            met.update(case for case, holds in cases_met(referee).items() if holds)
    assert met == set(cases_met(referee))
