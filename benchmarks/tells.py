"""Two-player self-play in Jug under other values of `tell` and `wrong_caller_lays`."""

import argparse
from pathlib import Path

import numpy as np

from jugurk import agents
from jugurk.envs import jug
from jugurk.envs.core.tables import Tables
from jugurk.envs.jug.rules import ACCEPT
from jugurk.evaluation import play_match
from jugurk.training import train

SEED = 2026
GAMES = 10_000
ROWS = ((0, True), (0, False), (0.25, True), (0.25, False), (1, False))


def turns_and_answers(agent: agents.Agent) -> tuple[float, np.ndarray]:
    """Turns a game, and the share of each answer to lays that give nothing away."""
    tables, answers = Tables(agent.rules, GAMES, SEED), np.zeros(3)
    states, rows = tables.states, tables.all_rows
    tables.start(rows)
    while len(rows):
        seen, masks = tables.observe(rows)
        actions = agent.sample(seen, masks)
        fields = jug.GAME.records(seen)
        layers_hand = fields["hand_sizes"][:, 1]
        whole_hand = (layers_hand == 0) & (fields["hand_before"] > 1.5 / 52)
        unmarked = (fields["answering"] > 0) & (fields["shows_tell"] == 0) & ~whole_hand
        answers += np.bincount(actions[unmarked] - ACCEPT, minlength=3)
        tables.play(rows, actions)
        rows = rows[~(states["terminated"][rows] | states["truncated"][rows])]
    return states["turn"].mean(), answers / answers.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=8_000_000)
    parser.add_argument("--out", type=Path, default=Path("runs/tells"))
    arguments = parser.parse_args()
    print(
        "| `tell` | a wrong caller | truncated | turns a game | honest / lie / several "
        "| with no tell: accept / JUG / FLERE KORT |\n| --- | --- | --- | --- | --- | --- |"
    )
    for tell, lays in ROWS:
        rules = jug.Rules(tell=tell, wrong_caller_lays=lays)
        out = arguments.out / f"tell-{tell}-{'lays' if lays else 'waits'}"
        run = train(
            "jug", out, "self-play", rules=rules, steps=arguments.steps, evaluations=0, resume=True
        )
        rates = play_match(run, run, rules, GAMES, SEED).behaviour
        turns, answers = turns_and_answers(agents.make(run, rules, SEED))
        kinds = " / ".join(f"{100 * rates[kind]:.0f}" for kind in ("honest", "lies", "several"))
        calls = " / ".join(f"{100 * share:.0f}" for share in answers)
        print(
            f"| {tell} | {'lays' if lays else 'loses the turn'} | {rates['truncated']:.1%} "
            f"| {turns:.0f} | {kinds}% | {calls}% |",
            flush=True,
        )


if __name__ == "__main__":
    main()
