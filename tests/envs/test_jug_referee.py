"""Jug against the referee, over random options."""

import functools
import random
from collections import Counter

import numpy as np
import pytest
from playing import Player, random_options, seat_rows, shuffled_deck, started
from referee import ACCEPT, DECK, DRAW, JUG, SAY, SEVERAL, JugReferee, rank

from jugurk.envs import jug


class RememberingReferee(JugReferee):
    """Also notes what a careful player would remember."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.turn_draws = [0 for _ in self.seats]
        self.total_draws = [0 for _ in self.seats]
        self.answers = [[] for _ in self.seats]
        self.claims = [{} for _ in self.seats]  # rank: whether onto this pile
        self.last_seen = [{} for _ in self.seats]  # card: the seat that took it
        self.exposed = [set() for _ in self.seats]

    def play(self, action):
        seat, pile = self.seat, list(self.pile)
        super().play(action)
        if action == DRAW:
            self.turn_draws[seat] += 1
            self.total_draws[seat] += 1
        elif action >= ACCEPT:
            self.claims[self.layer][rank(self.claim)] = True
            self.answers[seat].append(action)
            loses_turn = self.right is False and not self.rules.wrong_caller_lays
            self.turn_draws[self.left(seat) if loses_turn else seat] = 0
            if action != ACCEPT:
                self._watch_taking(pile)

    def _watch_taking(self, pile):
        for seat in self.seats:
            self.claims[seat] = dict.fromkeys(self.claims[seat], False)
            seen = {card for owner, card in pile if seat in (owner, self.taker)}
            seen.update(self.turned_up)
            self.last_seen[seat] |= dict.fromkeys(seen, self.taker)
            if seat != self.taker:
                self.exposed[seat] -= seen
                self.exposed[self.taker] |= seen


def marks(size, values):
    return [values.get(index, 0) for index in range(size)]


def card_marks(values):
    return [values.get(card, 0) for card in DECK]


def expected_observation(referee, me):
    rules = referee.rules
    order = [(me + offset) % rules.players for offset in referee.seats]
    each_seat = functools.partial(seat_rows, order, 5)

    hands, pile = referee.apparent_sizes(me)
    shares = Counter(seat for seat, _ in referee.pile)
    shares[referee.layer] -= len(referee.pile) - pile
    pending = referee.answering
    picks = referee.picked if me == referee.seat else []
    picks = referee.lay if pending and me == referee.layer else picks
    own_pile = {card: 1 for seat, card in referee.pile if seat == me}
    answers = [np.array([given.count(a) for a in (66, 67, 68)]) for given in referee.answers]
    return {
        "hand": card_marks(dict.fromkeys(referee.hands[me], 1)),
        "picked": card_marks(dict.fromkeys(picks, 0.5) | dict.fromkeys(picks[:1], 1)),
        "laid": card_marks(own_pile | dict.fromkeys(referee.hidden[me], 0.5)),
        "exposed": card_marks(dict.fromkeys(referee.exposed[me], 1)),
        "seen_with": card_marks({c: order.index(s) / 4 for c, s in referee.last_seen[me].items()}),
        "suit": [suit == referee.suit for suit in "CDHS"],
        "face_up": marks(13, {rank(referee.face_up): 1}),
        "claim": marks(13, {rank(referee.claim): 1} if pending else {}),
        "answering": pending,
        "shows_tell": pending and referee.shows_tell,
        "hand_before": pending and (len(referee.hands[referee.layer]) + len(referee.lay)) / 52,
        "stock": len(referee.stock) / 52,
        "pile": pile / 52,
        "turn": referee.turns / rules.max_turns,
        "seats": each_seat(lambda _: 1),
        "to_act": each_seat(lambda seat: seat == referee.seat and bool(referee.legal())),
        "hand_sizes": each_seat(lambda seat: hands[seat] / 52),
        "pile_shares": each_seat(lambda seat: shares[seat] / 52),
        "draws": each_seat(lambda seat: referee.turn_draws[seat] / 3),
        "total_draws": each_seat(lambda seat: referee.total_draws[seat] / 52),
        "claims": each_seat(
            lambda seat: marks(
                13, {r: 1 if new else 0.5 for r, new in referee.claims[seat].items()}
            ),
            13,
        ),
        "last_answer": each_seat(
            lambda seat: [referee.answers[seat][-1:] == [answer] for answer in (66, 67, 68)], 3
        ),
        "answer_counts": each_seat(lambda seat: answers[seat] / (answers[seat] + 10), 3),
        "hide": rules.variant == "hide",
        "tell": rules.tell,
        "max_cards": min(rules.max_cards or 52, 52) / 52,
        "wrong_caller_lays": rules.wrong_caller_lays,
        "max_turns": rules.max_turns / 1_000_000,
    }


def check_observation(env, referee, me):
    seen = env.observe(f"player_{me}")
    legal = referee.legal() if me == referee.seat else []
    assert np.flatnonzero(seen["action_mask"]).tolist() == legal
    expected = expected_observation(referee, me)
    for name, place in jug.layout.items():
        assert np.abs(seen["observation"][place] - expected[name]).max() < 1e-6, name


def check_view(env, referee, me):
    view = env.view(f"player_{me}")
    hands, pile = referee.apparent_sizes(me)
    assert sorted(view.hand) == sorted(referee.hands[me])
    assert view.hands == tuple(view.hand if seat == me else None for seat in referee.seats)
    assert sorted(view.picked) == (sorted(referee.picked) if me == referee.seat else [])
    assert sorted(view.laid) == sorted(card for seat, card in referee.pile if seat == me)
    assert sorted(view.hidden) == sorted(referee.hidden[me])
    assert (list(view.hand_sizes), view.pile, view.stock) == (hands, pile, len(referee.stock))
    assert (view.face_up, view.answering) == (referee.face_up, referee.answering)
    assert (list(view.draws), list(view.winners)) == (referee.turn_draws, referee.winners)
    assert view.to_act == (referee.seat if referee.legal() else None)
    assert {card: seat for seat, cards in enumerate(view.seen_with) for card in cards} == {
        card: seat for card, seat in referee.last_seen[me].items() if seat != me
    }
    if referee.lay:
        assert (view.lay.seat, view.lay.claim) == (referee.layer, referee.claim)
        assert sorted(view.lay.cards or []) == (sorted(referee.lay) if me == referee.layer else [])
    if referee.turns and not referee.answering:
        assert (view.answer.right, view.answer.taker) == (referee.right, referee.taker)
        assert sorted(view.answer.turned_up) == sorted(referee.turned_up)
    else:
        assert view.answer is None


def check_table(env, referee):
    assert list(env.rewards.values()) == pytest.approx(referee.rewards)
    assert set(env.terminations.values()) == {referee.terminated}
    assert set(env.truncations.values()) == {referee.truncated}
    if referee.legal():
        assert env.agent_selection == f"player_{referee.seat}"
        assert np.flatnonzero(env.last()[0]["action_mask"]).tolist() == referee.legal()


def cases_met(referee, action):
    if action >= ACCEPT:
        lay = "several" if referee.lay[1:] else "single"
        yield referee.rules.variant, lay, referee.lay[0] == referee.claim, action
    yield from {
        "an empty stock": not referee.stock,
        "a truncation": referee.truncated,
        "a win on the last turn": referee.terminated and referee.turns == referee.rules.max_turns,
        "a win after a wrong call": referee.terminated and referee.right is False,
        "a whole hand at once": referee.terminated and len(referee.lay) > 1,
        "a tell": referee.shows_tell,
    }.items()


def test_the_game_agrees_with_the_referee():
    met = set()
    for seed in range(150):
        chance, player = random.Random(seed), Player(seed)
        options = random_options(jug, chance)
        deck, dealer = shuffled_deck(options, chance), chance.randrange(options["players"])
        env = started(jug, seed, deck, dealer, **options)
        referee = RememberingReferee(env.rules, deck, dealer)
        while referee.legal():
            action = player.act(**env.observe(env.agent_selection))
            env.step(action)
            referee.play(action)
            if SAY <= action < DRAW:
                referee.shows_tell = env.view("public").lay.shows_tell
                assert referee.shows_tell in referee.possible_tells()
            check_table(env, referee)
            watched = [chance.choice(referee.seats)] if referee.legal() else referee.seats
            for seat in watched:
                check_observation(env, referee, seat)
                check_view(env, referee, seat)
            met.update(cases_met(referee, action))
    assert {(case, True) for case, _ in cases_met(referee, 0)} <= met
    assert met >= {
        (variant, lay, honest, answer)
        for variant in ("several", "hide")
        for lay in ("single", "several")
        for honest in (False, True)
        for answer in (ACCEPT, JUG, SEVERAL)
    }
