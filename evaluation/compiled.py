"""The games that `GameLoop` would play between plain policies, in a compiled loop.

It asks each policy about many tables at once, and plays forced moves without leaving the kernel.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable

import numpy as np

from ..agents.contract import Agent, AgentError, sample_rows
from ..agents.neural.policy import NetworkPolicy
from ..agents.schedule import Schedule, sampling_key
from ..agents.script import Script
from ..common.arrays import Array, Record
from ..common.compiler import kernel
from ..envs.core.chance import key_from_seed, uniform
from ..envs.core.game import Game, game_of
from ..envs.core.loops import seed_tables
from ..envs.core.state import is_over
from .behaviour import blank_counts, counters_for
from .description import DESCRIPTIONS
from .outcomes import GROUPS, Outcomes

# Enough to make Python's share of the time small, and few enough to stay in the cache.
TABLES = 1024
_SLOT = np.dtype([(name, np.int64) for name in ("game", "group", "steps")] + [("key", np.uint64)])
_JOB = np.dtype([(name, np.int64) for name in ("begun", "games_a_block")] + [("key", np.uint64)])
_IDLE = -1


def suits_compiled(schedule: Schedule) -> bool:
    """Whether all the agents are policies that read no history."""
    return not any(agent.is_player or agent.history for agent in schedule.agents)


def play_compiled(
    schedule: Schedule,
    on_games: Callable[[int], object] = lambda _: None,
) -> Outcomes:
    """If a policy fails, the outcomes have no games."""
    game, agents, owners = game_of(schedule.rules), schedule.agents, schedule.owners
    tables = min(TABLES, len(schedule))
    states = game.blank_states(schedule.rules, tables)
    slots = np.array([(_IDLE, 0, 0, 0)] * tables, _SLOT)
    job = np.array([(0, schedule.games_a_block, key_from_seed(schedule.seed))], _JOB)
    # For each agent, the tables that wait for it, and their seats to act.
    queues, seats = np.empty((2, len(agents), tables), np.int64)
    waiting = np.zeros(len(agents), np.int64)
    winners, lengths = np.zeros((2, len(schedule)), np.int64)
    counts = blank_counts(schedule, min(GROUPS, len(schedule) // schedule.games_a_block))
    results = (np.zeros(owners.shape), winners, lengths, counts)
    observations = np.empty((tables, game.observation_size), np.float32)
    masks = np.empty((tables, game.actions), np.int8)
    records, uniforms, actions = game.records(observations), np.empty(tables), np.arange(tables)
    # On an empty kernel cache, the worker with the first deals compiles the agents while the
    # others compile the game, and then each finds the rest in the cache.
    if schedule.deals[0] == 0:
        _compile_agents(agents, observations[:0], masks[:0])

    advance = _advance_for(game, *counters_for(game.name))
    plan = (job, schedule.deal_of, schedule.rotation_of, owners)
    shared = (
        states,
        slots,
        *plan,
        queues,
        seats,
        waiting,
        *results,
        DESCRIPTIONS[game.name].blank(1),
    )
    on_games(advance(np.arange(tables), actions, *shared))
    while size := waiting[agent := int(waiting.argmax())]:
        rows = queues[agent, :size]
        game.loops.observe(states, rows, seats[agent], records, masks)
        try:
            probabilities = agents[agent].answer(observations[:size], masks[:size])
        except AgentError as error:
            none = np.zeros(0)
            return Outcomes(schedule.cut(0, 0), none, none, none, counts[:0], failure=error)
        _sample(probabilities, rows, slots, uniforms, actions)
        waiting[agent] = 0
        if ended := advance(rows, actions, *shared):
            on_games(ended)
    return Outcomes(schedule, *results)


def _compile_agents(agents: Iterable[Agent], no_observations: Array, no_masks: Array) -> None:
    """Only those made of kernels are asked, since a user's policy may count its calls."""
    for agent in agents:
        if isinstance(agent.policy, Script | NetworkPolicy):
            # One that is really at fault fails again in play.
            with contextlib.suppress(AgentError):
                agent.answer(no_observations, no_masks)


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
def _advance_for(
    game: Game, count_before: Callable[..., None], count_after: Callable[..., None]
) -> Callable[..., int]:
    start, apply = game.start, game.apply

    @kernel
    def advance(
        rows: Array,
        actions: Array,
        states: Array,
        slots: Array,
        jobs: Array,
        deals: Array,
        rotations: Array,
        owners: Array,
        queues: Array,
        seats: Array,
        waiting: Array,
        returns: Array,
        winners: Array,
        lengths: Array,
        counts: Array,
        move: Array,
    ) -> int:
        """Play each table's action, then forced moves and new deals, and queue the table.

        Gives the number of games that have ended.
        `rows` may be the emptied queue itself, which is never written ahead of its reading.
        """
        job, players, ended = jobs[0], owners.shape[1], 0
        for index in range(len(rows)):
            row, action = rows[index], actions[index]
            state, slot = states[row], slots[row]
            while action >= 0:
                if slot.game != _IDLE:
                    count_before(state, action, owners[slot.game], counts[slot.group], move[0])
                    apply(state, action)
                    count_after(state, owners[slot.game], counts[slot.group])
                    slot.steps += 1
                    for seat in range(players):
                        returns[slot.game, seat] += state.rewards[seat]
                    if is_over(state):
                        winners[slot.game] = state.winners
                        lengths[slot.game] = slot.steps
                        slot.game = _IDLE
                        ended += 1
                if slot.game == _IDLE:
                    if job.begun == len(owners):
                        break
                    slot.game, slot.steps = job.begun, 0
                    job.begun += 1
                    slot.group = slot.game // job.games_a_block % len(counts)
                    seed_tables(states[row : row + 1], job.key, deals[slot.game])
                    start(state, players - 1)
                    slot.key = sampling_key(state, rotations[slot.game])
                action = _forced_action(state)
            if slot.game != _IDLE:
                owner = owners[slot.game, state.seat]
                queues[owner, waiting[owner]] = row
                seats[owner, waiting[owner]] = state.seat
                waiting[owner] += 1
        return ended

    return advance
