"""Train a Jug agent, measure it against baselines and an exploiter, and show one of its games."""

import itertools
from pathlib import Path

from jugurk import agents
from jugurk.envs import jug
from jugurk.evaluation import play_match
from jugurk.training import exploit, train

RULES = jug.Rules()
FRESH_SEED = 2026
# A short, narrow league and a short attack, so that the demo takes a few minutes.
SHORT_LEAGUE = {"config": "league", "steps": 27_000_000, "evaluations": 3}
SHORT_ATTACK = {"steps": 6_000_000, "start": "victim", "games": 20_000, "seed": FRESH_SEED}


def show_game(folder: Path) -> None:
    env = jug.env(render_mode="ansi", reveal="all")
    env.reset(seed=FRESH_SEED)
    players = {
        "player_0": agents.make(folder, RULES, seed=0),
        "player_1": agents.make("heuristic", RULES, seed=1),
    }
    print(env.render())
    while env.view("all").to_act is not None:
        name = env.agent_selection
        action = players[name].act(env.observe(name))
        env.step(action)
        if not env.action_names[action].startswith("pick"):
            view = env.view("all")
            sizes = " v ".join(f"{size:>2}" for size in view.hand_sizes)
            print(f"  {sizes}  ", *jug.GAME.narrate(view))


def main() -> None:
    folders = (Path("runs", f"demo-{number}") for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists())
    print("Training a Jug agent in a short league. The first run also compiles the games.")
    run = train("jug", folder, **SHORT_LEAGUE)
    if not run.finished:
        print(f"Stopped. To continue: .venv/bin/jugurk train jug --out {folder} --resume")
        return

    print("\nMean return on fresh deals (+1 a win, -1 a loss), with 95% intervals:")
    for baseline in ("random", "heuristic"):
        match = play_match(folder, baseline, RULES, games=20_000, seed=FRESH_SEED)
        low, high = match.interval
        print(f"  against {baseline:<9}  {match.mean_return:+.3f}  ({low:+.3f} to {high:+.3f})")

    print("\nBeating those says little. An exploiter now studies your agent.")
    found = exploit(folder, RULES, **SHORT_ATTACK)
    print(found.report())
    print("An unbeatable agent would give up 0. `jugurk train jug` trains the full league.")

    print("\nYour agent (player_0) against the heuristic. Brackets show what was really laid.\n")
    show_game(folder)
    print(f"\nSee its curves:  .venv/bin/tensorboard --logdir {folder}")
    print(f"Play against it: .venv/bin/jugurk play jug --against {folder}")


if __name__ == "__main__":
    main()
