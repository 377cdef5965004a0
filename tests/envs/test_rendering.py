"""Text and pictures."""

import hashlib
import itertools

import numpy as np
import pytest
from playing import deck_dealing, each_game, each_setup, moves, play, started
from referee import DECK

from jugurk.envs import agurk, jug
from jugurk.envs.render.canvas import Box, Canvas
from jugurk.envs.render.card_art import card_image


def test_jugs_text_marks_a_bluff_only_for_those_who_know():
    deck = deck_dealing("2C 3C 4C 5C 7H", "2D 3D 4D 5D 6D", then="AH")
    env = started(jug, deck=deck, render_mode="ansi")
    play(env, "pick 2C", "say 7")
    assert env.render().endswith("player_0 says 7 of hearts.")
    assert env.render("player_1").endswith("player_0 says 7 of hearts.")
    assert env.render("player_0").endswith("[LIE: 2C]")
    assert env.render("all").endswith("[LIE: 2C]")
    play(env, "JUG")
    assert env.render().endswith("player_1 calls JUG: right. Turned up: 2C. player_0 takes 1 card.")


def test_agurks_text_tells_how_the_game_ended():
    deck = deck_dealing("2C 3C 4C", "8D 9D KD")
    env = started(agurk, deck=deck, players=2, cards=3, limit=10, render_mode="ansi")
    play(env, "play 2", "play 8", "play 9", "play 3")
    assert env.render().splitlines()[-6:] == [
        "player_0 plays 3C.",
        "player_1 takes the trick with 9D.",
        "Last cards: player_0 4C, player_1 KD.",
        "player_1 gets 13 points and has 13.",
        "player_1 is the Agurk.",
        "player_0 wins.",
    ]


@each_setup
def test_human_prints_after_every_move_what_ansi_returns(game, options, capsys):
    human = started(game, render_mode="human", reveal="player_1", **options)
    ansi = started(game, render_mode="ansi", **options)
    assert capsys.readouterr().out.strip() == ansi.render("player_1")
    for action in moves(ansi):
        human.step(action)
        assert capsys.readouterr().out.strip() == ansi.render("player_1")


@each_game
def test_rendering_without_a_mode_warns(game):
    with pytest.warns(UserWarning, match="render_mode"):
        assert started(game).render() is None


@pytest.mark.parametrize(
    ("game", "options"),
    [
        *((jug, {"players": players, "max_turns": 2}) for players in (2, 3, 4)),
        (jug, {"players": 5, "max_turns": 3, "variant": "hide"}),
        *((agurk, {"players": players, "cards": 3, "rounds": 1}) for players in range(2, 9)),
        (agurk, {"players": 3, "cards": 3, "limit": 1, "elimination": True}),
    ],
)
def test_each_move_gives_a_new_frame_of_one_size_with_no_screen(game, options, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = started(game, render_mode="rgb_array", reveal="all", **options)
    frames = []
    for _ in itertools.chain([None], moves(env)):
        frame = env.render()
        assert (frame.shape, frame.dtype) == ((720, 1280, 3), np.uint8)
        frames.append(hashlib.sha1(frame).digest())
    assert len(set(frames)) == len(frames)


@each_game
def test_each_reveal_has_its_own_picture(game):
    env = started(game, render_mode="rgb_array")
    reveals = ("public", "player_0", "player_1", "all")
    assert len({env.render(reveal).tobytes() for reveal in reveals}) == len(reveals)


def test_every_card_differs_in_the_corner_that_a_fan_shows():
    corners = {card_image(card, 60).crop((0, 0, 14, 33)).tobytes() for card in (*DECK, None)}
    assert len(corners) == 53


@pytest.mark.parametrize("count", [1, 17, 18, 51])
def test_a_hand_of_any_size_stays_in_its_place_with_every_card_showing(count):
    def drawn(cards):
        canvas = Canvas("", "", [])
        canvas.fan(cards, box, 60)
        return canvas.pixels()

    box, hand = Box(100, 100, 289, 168), DECK[:count]
    picture = drawn(hand)
    rows, columns = np.nonzero((picture != drawn([])).any(axis=2))
    assert box.top <= rows.min() < rows.max() <= box.bottom
    assert box.left - 1 <= columns.min() < columns.max() <= box.right  # 1 for the shadow
    for place in range(count):
        assert not np.array_equal(drawn([*hand[:place], "AS", *hand[place + 1 :]]), picture)
