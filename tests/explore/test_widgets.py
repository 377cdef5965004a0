"""What the widgets send to the browser. test_browser.py checks what it makes of that."""

import json
import random
import re

import numpy as np
import pytest

from jugurk.envs import agurk, jug
from jugurk.envs.core.replay import boards
from jugurk.explore import Table, Viewer, record
from jugurk.explore.narration import moments, narrate

TABLES = [
    *(jug.Rules(players=players, max_turns=30) for players in range(2, 6)),
    jug.Rules(variant="hide", max_cards=2),
    *(agurk.Rules(players=players, limit=15) for players in range(2, 9)),
    agurk.Rules(elimination=True, ties="all", limit=10),
]


def send(table, **message):
    table._handle_custom_msg({"serial": table.scene["serial"], **message}, [])


def cards_sent(widget):
    state = {name: value for name, value in widget.get_state().items() if name[0] != "_"}
    text = json.dumps(state, ensure_ascii=False).translate(str.maketrans("♣♦♥♠", "CDHS"))
    assert "424242" not in text
    return set(re.findall(r"\b(?:10|[2-9JQKA])[CDHS]\b", text))


def cards_seen(replay, seat):
    """Cards that the seat has held, or seen face up or heard named, from the cards-up views."""
    seen = set()
    for board in boards(replay):
        view = board.view(None)
        seen.update(view.hands[seat])
        if replay.rules.game == "agurk":
            seen.update(view.shown, view.last_trick, *view.played)
        else:
            seen.update([view.face_up, view.lay and view.lay.claim])
            seen.update(view.answer.turned_up if view.answer else ())
    return seen


@pytest.mark.parametrize("rules", TABLES)
def test_a_whole_game_sends_no_hidden_card_and_not_the_seed(rules):
    table, choose = Table(rules, "heuristic", seat=1, seed=424242), random.Random(0).choice
    while legal := table.scene["legal"]:
        send(table, hint=[])
        assert set(table.hint["probabilities"]) == set(legal)
        assert cards_sent(table) <= cards_seen(table.replay(), 1)
        move = choose(legal)
        send(table, play=[move, "say 9"] if move.startswith("pick") else [move])
        assert not table.scene["problem"]
    assert sum(table.scene["results"].values()) == 1
    won = 1 in table.replay().view().winners
    assert table.scene["results"].get("won", 0) == won
    send(table, deal=True)
    assert table.scene["legal"]


def test_one_card_and_several_unnoticed_ones_look_the_same():
    class Laying:
        name = "other"

        def __init__(self, cards):
            self.cards = cards

        def probabilities(self, observations, masks):
            picked = (observations[0, jug.layout["picked"]] > 0).sum()
            action = masks[0].argmax() if picked < self.cards else 60
            return np.eye(masks.shape[1])[[action]]

    rules = jug.Rules(tell=0)
    one, three = (Table(rules, Laying(cards), seat=1, seed=1) for cards in (1, 3))
    assert (len(one.replay().moves), len(three.replay().moves)) == (2, 4)
    assert one.scene == three.scene


def test_a_stale_or_illegal_message_plays_nothing():
    table = Table(jug.Rules(), "random", seed=5)
    send(table, play=["draw"], serial=0)
    send(table, play=["draw", "pick JC", "say 2", "accept"])
    assert "another seat's turn" in table.scene["problem"]
    send(table, play=["JUG"])
    assert "illegal" in table.scene["problem"]
    send(table, hint=["draw"])
    assert (table.replay().moves, table.hint) == ((), {})


def test_an_agent_that_fails_is_named_and_the_move_can_be_tried_again():
    class Failing:
        def probabilities(self, observations, masks):
            raise RuntimeError("out of ideas")

    table = Table(agurk.Rules(), Failing(), seed=1)
    legal = table.scene["legal"]
    send(table, play=legal[:1])
    assert "'Failing' raised RuntimeError: out of ideas" in table.scene["problem"]
    assert table.scene["legal"] == legal
    send(table, deal=True)
    assert table.scene["problem"]
    assert not table.scene["legal"], "these would be the failed agent's cards"


@pytest.mark.parametrize("rules", [jug.Rules(players=3, max_turns=6), agurk.Rules(rounds=1)])
def test_the_viewer_shows_one_seats_knowledge_or_everything(rules):
    replay = record("random", "random", rules, seed=424242)
    viewer = Viewer(replay, seat=2, step=3)
    assert cards_sent(viewer) <= cards_seen(replay, 2)
    viewer.seat = None
    assert viewer.scene["view"]["hands"][0]
    moves = [move for row in viewer.scene["rows"] for move in row["moves"]]
    assert moves == [move._asdict() for move in replay.moves]
    with pytest.raises(ValueError, match="step"):
        viewer.step = viewer.scene["steps"] + 1


def test_the_viewer_marks_every_lie_and_extra_card():
    replay = record("heuristic", "random", jug.Rules(max_turns=12), seed=1)
    lays = [board.view(None).lay for board in boards(replay) if board.state["answering"]]
    truth = ["SEVERAL" if lay.cards[1:] else "LIE" if lay.is_false else "true" for lay in lays]
    lines = [line for row in Viewer(replay).scene["rows"] for line in row["lines"]]
    assert [mark.partition(":")[0] for line in lines for mark in line["marks"]] == truth
    assert {"LIE", "SEVERAL"} <= set(truth)


def test_names_are_put_in_as_they_are():
    replay = record("random", "random", jug.Rules(), seed=1)
    (moment,) = next(moments(each, None) for each in boards(replay) if each.state["answering"])
    name = r"\1 [LIE] player_1 7C"
    (line,) = narrate(moment, [name, "you"], symbols=True)
    assert line.text.startswith(f"{name} says")
