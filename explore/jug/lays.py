"""Jug's lays: their circumstances in many games, and one whose tell is chosen."""

import numpy as np

from ...common.arrays import Array
from ...envs.core.board import Board
from ...envs.core.cards import ALL_RANKS, RANKS
from ...envs.jug.rules import ACCEPT
from ..guide import DecisionRows

LAYS = ("honest", "lie", "several")
EVIDENCE = ("none", "card seen", "tell", "last card", "whole hand")


def labels(names: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    return {"lay": LAYS, "evidence": EVIDENCE, "answer": names[ACCEPT:]}


def watch(states: Array, actions: Array) -> DecisionRows:
    """A row for each lay, as it is answered."""
    rows, face_up = np.arange(len(states)), states["face_up"].astype(np.int64)
    layer, answerer = (rows, states["layer"]), (rows, states["seat"])
    suit = face_up - face_up % RANKS
    claim = 1 << (suit + states["claim"])
    cards, left = np.bitwise_count(states["lay"]), states["hands"][layer]
    seen = sum(states[field][answerer] for field in ("hands", "on_pile", "hidden")) | 1 << face_up
    # In the order of EVIDENCE, of which the last that holds counts.
    signs = [rows >= 0, seen & claim != 0, states["shows_tell"]]
    signs += [(left == 0) & (cards == 1), (left == 0) & (cards > 1)]
    columns = {
        "hand": states["hand_before"],
        "holds_suit": (left | states["lay"]) & ALL_RANKS << suit != 0,
        "draws": states["draws"][layer],
        "cards": cards,
        "lay": np.where(cards > 1, LAYS.index("several"), states["lay"] != claim),
        "evidence": (np.stack(signs, axis=1) * np.arange(len(EVIDENCE))).max(axis=1),
        "answer": actions - ACCEPT,
    }
    return DecisionRows(states["answering"], states["layer"], columns)


def play_with_tell(board: Board, moves: list[str], shows: bool) -> Board:
    board, usual = board.after(), float(board.state["tell"])
    board.state["tell"] = shows
    board = board.after(moves)
    board.state["tell"] = usual
    if not board.state["answering"]:
        raise ValueError("shows_tell needs a lay that awaits its answer")
    if board.state["shows_tell"] != shows:
        raise ValueError("shows_tell needs several cards: a single card never shows a tell")
    return board
