"""Agurk in the terminal: its prompts, moves as people type them, and why a wrong one is wrong."""

from collections.abc import Sequence

from ...envs.agurk import View
from ...envs.core.board import Board
from ...envs.core.cards import parse_rank
from ...envs.core.typed import held, read_cards
from ...envs.core.words import counted
from ..narration import by_seat


def situation(view: View, names: Sequence[str]) -> list[str]:
    return [
        f"Round {view.round}, playing to {counted(view.limit, 'point')}.",
        f"Points - {by_seat(names, view.scores)}",
        f"Your hand: {' '.join(view.hand)}",
    ]


def prompt(view: View, legal: list[str]) -> str:
    lowest, *others = ranks = [move.removeprefix("play ") for move in legal]
    if not view.to_match:
        return f"Lead ({' '.join(ranks)})"
    if parse_rank(lowest) >= parse_rank(view.to_match):
        return f"Match the {view.to_match} ({' '.join(ranks)})"
    if others:
        return f"Match the {view.to_match} ({' '.join(others)}), or duck ({lowest})"
    return f"Nothing matches the {view.to_match}, so play your lowest ({lowest})"


def read_moves(board: Board, text: str) -> list[str]:
    view = board.view(board.to_act)
    cards = read_cards(text)
    ranks = [move.removeprefix("play ") for move in board.legal]
    if len(cards) != 1:
        raise ValueError(f"play one card, such as {ranks[0]}")
    rank = held(view.hand, cards[0])[0][:-1]
    if rank in ranks:
        return [f"play {rank}"]
    if parse_rank(ranks[-1]) < parse_rank(view.to_match):
        raise ValueError(f"nothing matches the {view.to_match}, so play the lowest: {ranks[0]}")
    raise ValueError(f"{rank} is below the {view.to_match} to match; play {' or '.join(ranks)}")
