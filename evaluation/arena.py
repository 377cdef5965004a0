"""Plays games between plain policies in a compiled loop, asking each about many tables at once."""

import functools
from collections.abc import Callable

import numpy as np

from ..agents.contract import sample_rows
from ..common.arrays import Array, Record
from ..common.compiler import kernel
from ..envs.core.chance import key_from_seed, uniform
from ..envs.core.game import Game, game_of
from ..envs.core.loops import seed_tables
from ..envs.core.state import is_over
from .behaviour import counter_for
from .games import GROUPS, Games, Moves, Played, sampling_key

# Enough to make Python's share of the time small, and few enough to stay in the cache.
TABLES = 1024
_SLOT = np.dtype([(name, np.int64) for name in ("game", "group", "steps")] + [("key", np.uint64)])
_DEALER = np.dtype(
    [(name, np.int64) for name in ("first", "next", "series", "rotations")] + [("key", np.uint64)]
)
_IDLE = -1


def play_compiled(games: Games, on_moves: Callable[[Moves], None] | None = None) -> Played:
    """For games that `are_plain`. Forced moves are neither asked about nor reported."""
    game, agents, owners = game_of(games.rules), games.agents, games.owners
    tables = min(TABLES, len(owners))
    states = game.blank_states(games.rules, tables)
    slots = np.array([(_IDLE, 0, 0, 0)] * tables, _SLOT)
    dealer = np.array(
        [(games.first_deal, 0, games.series, games.rotations, key_from_seed(games.seed))], _DEALER
    )
    # For each agent, the tables that wait for it, and their seats to act.
    queues, seats = np.empty((2, len(agents), tables), np.int64)
    waiting = np.zeros(len(agents), np.int64)
    played = Played.blank(games, min(GROUPS, len(games.lineups) // games.series))
    observations = np.empty((tables, game.observation_size), np.float32)
    masks = np.empty((tables, game.actions), np.int8)
    records, uniforms, actions = game.records(observations), np.empty(tables), np.arange(tables)

    count, room = counter_for(game)
    advance = _advance_for(game, count)
    outcomes = (played.returns, played.winners, played.lengths, played.counts)
    shared = (states, slots, dealer, owners, queues, seats, waiting, *outcomes, room)
    advance(np.arange(tables), actions, *shared)
    while size := waiting[agent := int(waiting.argmax())]:
        rows = queues[agent, :size]
        game.loops.observe(states, rows, seats[agent], records, masks)
        probabilities = agents[agent].answer(observations[:size], masks[:size])
        _sample(probabilities, rows, slots, uniforms, actions)
        if on_moves:
            chosen = actions[:size].copy()
            chances = probabilities[np.arange(size), chosen]
            on_moves(Moves(slots["game"][rows], slots["steps"][rows], chosen, chances))
        waiting[agent] = 0
        advance(rows, actions, *shared)
    return played


@kernel
def _sample(weights: Array, rows: Array, slots: Array, uniforms: Array, actions: Array) -> None:
    for index in range(len(rows)):
        uniforms[index] = uniform(slots[rows[index]].key, slots[rows[index]].steps)
    sample_rows(weights, uniforms, actions)


@kernel
def forced_action(state: Record) -> int:
    """The only legal action, or -1 if there is a choice."""
    choices = total = 0
    for action in range(len(state.legal)):
        choices += state.legal[action]
        total += state.legal[action] * action
    return total if choices == 1 else -1


@functools.cache
def _advance_for(game: Game, count: Callable[..., None]) -> Callable[..., None]:
    start, apply = game.start, game.apply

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
        lengths: Array,
        counts: Array,
        room: Array,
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
                    count(state, seat, action, owners[slot.game], counts[slot.group], room)
                    slot.steps += 1
                    for seat in range(players):
                        returns[slot.game, seat] += state.rewards[seat]
                    if is_over(state):
                        winners[slot.game] = state.winners
                        lengths[slot.game] = slot.steps
                        slot.game = _IDLE
                if slot.game == _IDLE:
                    if dealer.next == len(owners):
                        break
                    slot.game, slot.steps = dealer.next, 0
                    dealer.next += 1
                    deal = slot.game // dealer.rotations
                    slot.group = deal // dealer.series % len(counts)
                    seed_tables(states[row : row + 1], dealer.key, dealer.first + deal)
                    start(state, players - 1)
                    slot.key = sampling_key(state, slot.game % dealer.rotations)
                action = forced_action(state)
            if slot.game != _IDLE:
                owner = owners[slot.game, state.seat]
                queues[owner, waiting[owner]] = row
                seats[owner, waiting[owner]] = state.seat
                waiting[owner] += 1

    return advance
