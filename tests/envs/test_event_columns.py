"""Every column of Jug's history, in a short game worked out on paper."""

import pytest
from playing import deck_dealing, play, started

from jugurk.envs import jug

OWN = ("count", "hand", "tell", "emptied", "first", "lie", "answer", "right", "draws")


def rows_of(env, seat):
    """Each event after the deal: its kind, and those of Jug's own columns that are not zero."""
    kinds = {number: kind for kind, number in jug.event_kinds.items()}
    column = jug.event_layout
    return [
        (kinds[row[column["kind"]]], {name: row[column[name]] for name in OWN if row[column[name]]})
        for row in env.observe(seat)["history"].tolist()
        if any(row)
    ][2:]


def test_the_layer_and_the_caller_each_get_their_own_numbers():
    deck = deck_dealing("7H 2C 3C 4C 5C", "2D 3D 4D 5D 6D", then="KH AS KS")
    env = started(jug, deck=deck, tell=1, history=16)
    play(env, "draw", "draw", "pick 3C", "pick 7H", "say 9", "FLERE KORT")
    draws = [("draw", {"draws": 1}), ("draw", {"draws": 2})]
    lay = {"hand": 7, "tell": 1, "draws": 2}
    end = [
        ("answer", {"count": 2, "hand": 7, "tell": 1, "answer": 3, "right": 1}),
        ("take", {"count": 2}),
    ]
    own_lay = ("lay", lay | {"count": 2, "first": 2})
    assert rows_of(env, "player_0") == [*draws, ("pick", {}), ("pick", {}), own_lay, *end]
    assert rows_of(env, "player_1") == [*draws, ("lay", lay), *end]


@pytest.mark.parametrize(("answer", "known"), [("accept", [1, 0, 0]), ("JUG", [1, 1, 1])])
def test_only_a_call_shows_the_others_that_a_lay_was_a_lie(answer, known):
    deck = deck_dealing("7H 2C 3C 4C 5C", "2D 3D 4D 5D 6D", "2S 3S 4S 5S 6S", then="KH")
    env = started(jug, deck=deck, players=3, history=16)
    play(env, "pick 3C", "say 9", answer)
    assert [dict(rows_of(env, seat))["answer"].get("lie", 0) for seat in env.agents] == known
