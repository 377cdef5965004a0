"""Flags derived from the option dataclasses, which also check the values."""

import argparse
import contextlib
import dataclasses
import difflib
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

if typing.TYPE_CHECKING:
    from ..common.options import Options
    from ..envs.core.game import GameRules

_WORDS = {"true": True, "false": False, "none": None}


class Parser(argparse.ArgumentParser):
    """Raises `ValueError` for a mistake, where argparse would print its usage and exit."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self._switches: set[str] = set()

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)

    def add_game(self, games: Iterable[str] = ()) -> None:
        """Add GAME and the `--rules.*` flags of every game."""
        from ..envs.core.game import GAMES

        games = list(games or GAMES)
        self.add_argument("game", metavar="GAME", type=str.lower, choices=games, help=_or(games))
        for game in GAMES.values():
            self.add_options(game.rules_type, f"options of {game.name}", "rules.")

    def add_options(
        self, options: "type[Options]", title: str, prefix: str = "", group: str = ""
    ) -> None:
        """Add a flag for each field. `given(arguments, group or prefix)` collects those set."""
        section = self.add_argument_group(title)
        for field in dataclasses.fields(options):
            flag = f"--{prefix}{field.name.replace('_', '-')}"
            if not field.metadata or flag in self._option_string_actions:
                continue
            hint = options.field_types()[field.name]
            kinds = typing.get_args(hint) or (hint,)
            if hint is bool:
                self._switches.add(flag)
            is_choice = typing.get_origin(hint) is typing.Literal
            section.add_argument(
                flag,
                dest=(group or prefix) + field.name,
                default=argparse.SUPPRESS,
                type=str if str in kinds else typed,
                nargs="+" if typing.get_origin(hint) is tuple else None,
                metavar="|".join(kinds) if is_choice else _METAVARS.get(kinds[0], "TEXT"),
                help=field.metadata["meaning"],
            )

    def parse_command(self, argv: Sequence[str]) -> argparse.Namespace:
        """Parse flags and positional arguments in any order."""
        arguments, unknown = self.parse_known_intermixed_args(self._spelled_out(argv))
        if unknown:
            word = unknown[0].partition("=")[0]
            nearest = difflib.get_close_matches(word, self._option_string_actions, n=1)
            hint = f"did you mean {nearest[0]}?" if nearest else f"see {self.prog} --help"
            raise ValueError(f"unknown argument {word}; {hint}")
        return arguments

    def _spelled_out(self, argv: Sequence[str]) -> list[str]:
        """A switch on its own means true."""
        return [
            f"{word}=true" if word in self._switches and after.lower() not in _WORDS else word
            for word, after in zip(argv, [*argv[1:], ""], strict=False)
        ]


_METAVARS = {int: "N", float: "X", bool: "[true|false]"}


def given(arguments: argparse.Namespace, prefix: str) -> dict[str, Any]:
    """The flags under `prefix` that the user set, by field name."""
    values = vars(arguments).items()
    return {name.removeprefix(prefix): value for name, value in values if name.startswith(prefix)}


def rules_from(arguments: argparse.Namespace, base: Mapping[str, Any] | None = None) -> "GameRules":
    """The rules that GAME and the `--rules.*` flags name, over any from a config."""
    from ..envs.core.game import game_named

    options = {**(base or {}), **given(arguments, "rules.")}
    return game_named(arguments.game).rules_type.from_mapping(options)


def _or(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}"


def typed(text: str) -> Any:
    """A number, a truth value or `None` if the text spells one, for the options to check."""
    for number in (int, float):
        with contextlib.suppress(ValueError):
            value = number(text)
            # So that 2e6 is a whole number.
            return int(value) if isinstance(value, float) and value.is_integer() else value
    word = text.strip().lower()
    return _WORDS.get(word, word)
