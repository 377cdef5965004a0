import numpy as np
import pytest

from jugurk.envs import agurk, jug
from jugurk.explore import Position

HANDS = ["7C 10H QS QD 2H", "AC KC 3D 4D 5D"]


def jug_position(*moves, rules=None, **options):
    return Position(rules or jug.Rules(), HANDS, moves, face_up="9H", **options)


@pytest.mark.parametrize("dealer", [None, 0, 1])
def test_named_cards_go_where_they_are_named(dealer):
    hands = ["2c, 3 c", [], ["AS", "KS", "QS", "JS", "10S"]]
    position = Position(
        jug.Rules(players=3), hands, ["draw", "d"], face_up="9h", stock="4d 5d", dealer=dealer
    )
    view = position.view()
    assert {"2C", "3C"} < set(view.hands[0])
    assert set(hands[2]) <= set(view.hands[2])
    assert {"4D", "5D"} < set(view.hands[view.to_act])
    assert view.face_up == "9H"


@pytest.mark.parametrize(
    "moves",
    [
        ["7c 10h say q"],
        ["  7 C, 10 H  SAY Q\r"],
        ["\ufeff7♣\ufe0f t♥ say q♥"],
        ["7 of clubs and 10 of hearts say queen of hearts"],
        ["7 10", "say Q"],
        ["pick 7C", "pick 10H", "say Q"],
    ],
)
def test_moves_are_read_as_people_type_them(moves):
    lay = jug_position(*moves).view().lay
    assert (lay.cards, lay.claim) == (("7C", "10H"), "QH")


@pytest.mark.parametrize(
    ("typed", "name"), [("a", "accept"), ("Call JUG!", "JUG"), ("flere  kort", "FLERE KORT")]
)
def test_answers_are_read_as_people_type_them(typed, name):
    assert jug_position("7c say 2", typed).view().answer.name == name


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (["8c"], "no 8C in the hand"),
        (["q"], "Q could be QD or QS"),
        (["7c 7C"], "7C is picked twice"),
        (["1x"], "unknown card '1x'"),
        (["say 9"], "name a card"),
        (["7c say 9c"], "one rank of hearts"),
        (["7c", "draw"], "move 1 .*once a card is picked"),
        (["draw"] * 4, "3 draws"),
        (["7c 2h 10h"], "may lay 2"),
        (["7c say 9", "g"], "accept or JUG or FLERE KORT"),
    ],
)
def test_a_wrong_move_in_jug_is_explained(moves, cause):
    with pytest.raises(ValueError, match=cause):
        jug_position(*moves, rules=jug.Rules(max_cards=2))


@pytest.mark.parametrize(
    ("moves", "cause"),
    [
        (["9", "3"], "3 is below the 9 to match; play 10 or Q"),
        (["a", "q"], "nothing matches the A, so play the lowest: 3"),
        (["9d"], "no 9D in the hand"),
        (["2 9"], "one card"),
    ],
)
def test_a_wrong_move_in_agurk_is_explained(moves, cause):
    with pytest.raises(ValueError, match=cause):
        Position(agurk.Rules(players=2, cards=3), ["2C 9C AC", "3D 10D QD"], moves)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hands": ["7C", "7c"]}, "7C is in the deck twice"),
        ({"hands": ["2C 3C 4C 5C 6C 7C"]}, "6 cards, but 5"),
        ({"hands": ["", "", ""]}, "3 hands"),
        ({"hands": "7C"}, "hands must be a list"),
        ({"moves": [65]}, "move 1 must be text"),
        ({"shows_tell": True}, "awaits its answer"),
        ({"hands": ["7C"], "moves": ["7C say 2"], "shows_tell": True}, "several cards"),
    ],
)
def test_an_impossible_position_is_refused(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Position(jug.Rules(), **options)


def test_an_agent_answers_by_name_from_the_seat_to_act():
    class Wary:
        def probabilities(self, observations, masks):
            answer = np.zeros(masks.shape)
            answer[:, 68 if observations[0, jug.layout["shows_tell"]] else 66] = 1
            return answer

        def values(self, observations, masks):
            return observations[:, jug.layout["hand"]][:, 12] / 4

    opinion = jug_position("7c qs say 2", shows_tell=True).ask(Wary())
    assert list(opinion.probabilities.items()) == [("FLERE KORT", 1), ("accept", 0), ("JUG", 0)]
    assert opinion.value == 0.25
    assert jug_position("7c qs say 2", shows_tell=False).ask(Wary()).probabilities["accept"] == 1
    assert jug_position().ask("random").value is None
