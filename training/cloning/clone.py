"""Behaviour cloning: an agent that plays as the rows of a dataset do."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ...agents.neural.checkpoint import AGENT_FILE, Checkpoint
from ...agents.neural.policy import policy_of
from ...common.arrays import Array
from ...common.documents import RESULTS_FILE, to_json
from ...common.files import users_path, write_atomically
from ...common.jobs.folder import JobFolder
from ...common.options import whole_number
from ...common.progress import progress_bar
from ...evaluation.datasets.reading import Rows, Selection
from ...evaluation.intervals import rate_interval
from .fitting import MAX_DECISIONS, Examples, Student

FEWEST_GAMES = 10
_HELD_OUT_SHARE = 0.1
# The symmetric encodings learn from far fewer games, but they cannot make a sure blunder. Rows
# with more blunders than this are of a player whose style they are.
_MOST_LEFT_OUT = 0.01
_MOST_VALIDATION_ROWS = 10_000


@dataclasses.dataclass(frozen=True)
class Clone:
    """A network that was fitted to a dataset. It can stand for its folder, and so for the agent."""

    folder: Path
    encoding: str
    history: int
    games: int
    decisions: int
    """The rows of those games that had more than one legal move."""
    left_out: int
    """How many of them made a move that the encoding cannot."""
    test_games: int
    test_decisions: int
    accuracy: float
    """How often its likeliest move was the one made, in the test games. Ties share the credit."""
    interval: tuple[float, float] | None
    """95%, over games."""
    baseline_accuracy: float
    """The same for the legal move that was most often taken, when legal, in the other games."""

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def to_json(self) -> str:
        figures = dataclasses.asdict(self)
        del figures["folder"]
        return to_json("clone", figures)


def clone(
    dataset: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    agent: str | None = None,
    visitor: str | None = None,
    encoding: str | None = None,
    hidden: Sequence[int] = (64, 64),
    history: int | None = None,
    max_rows: int = 250_000,
    seed: int = 0,
    progress: bool | None = None,
) -> Clone:
    """Fit a perceptron to a dataset's moves, and save it as an agent in the new folder `out`.

    `agent` and `visitor` keep to one player's rows. A tenth of the games decide when to stop, and
    another tenth give the accuracy. By default the network reads as much `history` as the dataset
    has, and its `encoding` is the symmetric one unless that leaves out over 1% of the moves.
    """
    max_rows = whole_number("max_rows", max_rows, 1, MAX_DECISIONS)
    generator = np.random.default_rng(whole_number("seed", seed, low=0))
    selection = Selection(dataset, agent, visitor, max_rows)
    history = selection.history if history is None else history
    student = Student(selection.rules[0], encoding or "symmetric", hidden, history)
    if student.history > selection.history:
        raise ValueError(f"{dataset} has a history of {selection.history} events, not {history}")
    if (games := len(selection.games)) < FEWEST_GAMES:
        source = f"max_rows={max_rows} allows" if selection.is_cut else f"{dataset} gives"
        raise ValueError(f"a clone needs at least {FEWEST_GAMES} games, and {source} {games}")
    held_out = max(round(games * _HELD_OUT_SHARE), 2)
    test, validation, _ = np.split(generator.permutation(selection.games), [held_out, 2 * held_out])

    folder = JobFolder(users_path(out), "clone to resume")
    with folder.locked(resume=False), progress_bar("Cloning", progress) as report:
        seen = _Seen(selection, student, test)
        if encoding is None and seen.left_out > _MOST_LEFT_OUT * seen.decisions:
            del seen
            student = Student(selection.rules[0], "plain", hidden, history)
            seen = _Seen(selection, student, test)
        is_validation = np.isin(seen.games, validation)
        if is_validation.all():
            raise ValueError(f"{dataset} has too few choices to learn from")
        checks = generator.permutation(np.flatnonzero(is_validation))[:_MOST_VALIDATION_ROWS]
        saved = student.fit(
            seen.examples.take(~is_validation),
            selection.rules,
            seed,
            seen.examples.take(checks) if len(checks) else None,
            lambda share: report(share, f"{seen.decisions:,} decisions"),
        )
        tested, hits, baseline_hits = _test(saved, selection, test, seen.popularity)
        if not tested.any():
            raise ValueError(f"{dataset} has too few choices to test a clone on")
        result = Clone(
            folder=folder.path,
            encoding=student.encoding.name,
            history=student.history,
            games=games,
            decisions=seen.decisions,
            left_out=seen.left_out,
            test_games=held_out,
            test_decisions=int(tested.sum()),
            accuracy=float(hits.sum() / tested.sum()),
            interval=rate_interval(hits, tested, held_out, is_share=True),
            baseline_accuracy=float(baseline_hits.sum() / tested.sum()),
        )
        saved.save(folder.path / AGENT_FILE)
        write_atomically(folder.path / RESULTS_FILE, result.to_json())
    return result


class _Seen:
    """One reading of the dataset. Of the test games, it only counts the decisions."""

    def __init__(self, selection: Selection, student: Student, test: Array) -> None:
        actions, parts, games = selection.game.actions, [], []
        taken, offered = np.zeros((2, actions))
        self.decisions = self.left_out = 0
        for rows in _with_a_choice(selection.rows(selection.games, student.history)):
            moves = np.eye(actions, dtype=np.float32)[rows.actions]
            found = student.examples(
                rows.observations, rows.masks, rows.histories, moves, rows.returns
            )
            self.decisions += len(moves)
            self.left_out += int(np.sum(~found.targets.any(axis=1)))
            is_open = ~np.isin(rows.games, test)
            taken += moves[is_open].sum(axis=0)
            offered += rows.masks[is_open].sum(axis=0)
            kept = is_open & found.are_instructive()
            parts.append(found.take(kept))
            games.append(rows.games[kept])
        if not parts:
            raise ValueError("every move in these rows was forced, so there is nothing to learn")
        self.examples, self.games = Examples.joined(parts), np.concatenate(games)
        self.popularity = taken / np.maximum(offered, 1)
        """For each action, how often it was taken when it was legal."""


def _test(saved: Checkpoint, selection: Selection, games: Array, popularity: Array) -> Array:
    """For each game: its decisions, and how many of them the clone and the baseline get right."""
    policy, games = policy_of(saved, selection.rules[0]), np.sort(games)
    totals = np.zeros((3, len(games)))
    for rows in _with_a_choice(selection.rows(games, policy.history)):
        answers = policy.probabilities(rows.observations, rows.masks, rows.histories)
        scores = (np.ones(len(answers)), _credit(answers, rows), _credit(popularity, rows))
        for total, score in zip(totals, scores, strict=True):
            np.add.at(total, games.searchsorted(rows.games), score)
    return totals


def _credit(preferences: Array, rows: Rows) -> Array:
    """The chance of naming each row's move by taking one of the most preferred legal moves."""
    preferences = np.where(rows.masks, preferences, -1)
    is_best = preferences == preferences.max(axis=1, keepdims=True)
    return np.asarray(is_best[np.arange(len(is_best)), rows.actions] / is_best.sum(axis=1))


def _with_a_choice(batches: Iterable[Rows]) -> Iterable[Rows]:
    for rows in batches:
        if (has_choice := rows.masks.sum(axis=1) > 1).any():
            yield Rows(*(column[has_choice] for column in rows))
