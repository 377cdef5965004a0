"""Plays a fixed list of games to their ends, asking each agent about many tables at once."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..agents.contract import Agent, sample_rows
from ..common.arrays import Array, Record
from ..common.compiler import kernel
from ..envs.core.chance import branch, key_from_seed, uniform
from ..envs.core.game import Game, GameRules, game_of
from ..envs.core.loops import seed_tables
from ..envs.core.state import CALLER_STREAM, is_over, stream
from .behaviour import BEHAVIOUR

# Enough to make Python's share of the time small, and few enough to stay in the cache.
TABLES = 1024
_SLOT = np.dtype([("game", np.int64), ("steps", np.int64), ("key", np.uint64)])
_DEALER = np.dtype([(name, np.int64) for name in ("first", "next", "steps")] + [("key", np.uint64)])
_IDLE = -1


class Played(NamedTuple):
    """`returns` and `wins` are [deal, rotation, place in the line-up]."""

    returns: Array
    wins: Array
    counts: Array
    """[agent, count], for `Behaviour.summary`."""
    steps: int


def play_deals(
    agents: Sequence[Agent], lineups: Array, rules: GameRules, seed: int, first_deal: int
) -> Played:
    """Play each deal once for every rotation of its line-up, a row of indices into `agents`.

    Deal `n` is the first game of table `n` in a batch with this seed. Every game has a random
    stream of its own for sampling, so its result does not depend on the games beside it.
    """
    game, players = game_of(rules), rules.players
    turns = np.arange(players)
    owners = np.ascontiguousarray(lineups[:, (turns - turns[:, None]) % players], np.int64)
    owners = owners.reshape(-1, players)
    tables = min(TABLES, len(owners))
    states = game.blank_states(rules, tables)
    slots = np.array([(_IDLE, 0, 0)] * tables, _SLOT)
    dealer = np.array([(first_deal, 0, 0, key_from_seed(seed))], _DEALER)
    # For each agent, the tables that wait for it, and their seats to act.
    queues, seats = np.empty((2, len(agents), tables), np.int64)
    waiting = np.zeros(len(agents), np.int64)
    returns, winners = np.zeros(owners.shape), np.zeros(len(owners), np.int64)
    counts = np.zeros(len(agents), BEHAVIOUR[game.name].count_type)
    observations = np.empty((tables, game.observation_size), np.float32)
    masks = np.empty((tables, game.actions), np.int8)
    records, uniforms, actions = game.records(observations), np.empty(tables), np.arange(tables)

    advance = _advance_for(game)
    shared = (states, slots, dealer, owners, queues, seats, waiting, returns, winners, counts)
    advance(np.arange(tables), actions, *shared)
    while size := waiting[agent := int(waiting.argmax())]:
        rows = queues[agent, :size]
        game.loops.observe(states, rows, seats[agent], records, masks)
        probabilities = agents[agent].probabilities(observations[:size], masks[:size])
        _sample(probabilities, rows, slots, uniforms, actions)
        waiting[agent] = 0
        advance(rows, actions, *shared)

    won = winners[:, None] >> turns & 1
    wins = won / np.maximum(won.sum(axis=1, keepdims=True), 1)
    by_place = np.s_[:, turns[:, None], (turns + turns[:, None]) % players]
    return Played(
        returns.reshape(-1, players, players)[by_place],
        wins.reshape(-1, players, players)[by_place],
        counts.view(np.int64).reshape(len(agents), -1),
        int(dealer["steps"][0]),
    )


@kernel
def _sample(weights: Array, rows: Array, slots: Array, uniforms: Array, actions: Array) -> None:
    for index in range(len(rows)):
        uniforms[index] = uniform(slots[rows[index]].key, slots[rows[index]].steps)
    sample_rows(weights, uniforms, actions)


@kernel
def _forced_action(state: Record) -> int:
    """The only legal action, or -1 if there is a choice."""
    choices = total = 0
    for action in range(len(state.legal)):
        choices += state.legal[action]
        total += state.legal[action] * action
    return total if choices == 1 else -1


@functools.cache
def _advance_for(game: Game) -> Callable[..., None]:
    start, apply, tally = game.start, game.apply, BEHAVIOUR[game.name].tally

    @kernel
    def advance(
        rows: Array,
        actions: Array,
        states: Array,
        slots: Array,
        dealers: Array,
        owners: Array,
        queues: Array,
        seats: Array,
        waiting: Array,
        returns: Array,
        winners: Array,
        counts: Array,
    ) -> None:
        """Play each table's action, then forced moves and new deals, and queue the table.

        `rows` may be the emptied queue itself, which is never written ahead of its reading.
        """
        dealer, players = dealers[0], owners.shape[1]
        for index in range(len(rows)):
            row, action = rows[index], actions[index]
            state, slot = states[row], slots[row]
            while action >= 0:
                if slot.game != _IDLE:
                    seat = state.seat
                    apply(state, action)
                    tally(state, seat, action, owners[slot.game], counts)
                    slot.steps += 1
                    for seat in range(players):
                        returns[slot.game, seat] += state.rewards[seat]
                    if is_over(state):
                        winners[slot.game] = state.winners
                        dealer.steps += slot.steps
                        slot.game = _IDLE
                if slot.game == _IDLE:
                    if dealer.next == len(owners):
                        break
                    slot.game, slot.steps = dealer.next, 0
                    dealer.next += 1
                    seed_tables(
                        states[row : row + 1], dealer.key, dealer.first + slot.game // players
                    )
                    start(state, players - 1)
                    slot.key = branch(stream(state, CALLER_STREAM), slot.game % players)
                action = _forced_action(state)
            if slot.game != _IDLE:
                owner = owners[slot.game, state.seat]
                queues[owner, waiting[owner]] = row
                seats[owner, waiting[owner]] = state.seat
                waiting[owner] += 1

    return advance
