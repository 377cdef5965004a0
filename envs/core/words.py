"""Phrases that the games' text shares."""

from collections.abc import Iterable


def seat_name(seat: int) -> str:
    return f"player_{seat}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def seats_in_words(seats: Iterable[int]) -> str:
    *others, last = map(seat_name, seats)
    return f"{', '.join(others)} and {last}" if others else last


def victory(winners: tuple[int, ...]) -> str:
    return f"{seats_in_words(winners)} {'wins' if len(winners) == 1 else 'win'}."


def seat_label(seat: int, to_act: int | None) -> str:
    return f"{'>' if seat == to_act else ' '} {seat_name(seat)}"
