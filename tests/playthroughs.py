"""Recorded games that pin each version's rules, deals and observations.

`python tests/playthroughs.py` records those that are missing. A difference from an existing
one means that the game has changed, which calls for a new version beside the old.
"""

import hashlib
import json
from pathlib import Path

from playing import GAMES, SETUPS, moves, started

FOLDER = Path(__file__).parent / "samples" / "playthroughs"
SEED = 7


def path_of(setup):
    game, _ = SETUPS[setup]
    return FOLDER / f"{setup}-v{game.GAME.version}.jsonl"


def digest(arrays):
    # Rounded, so that the last bit of a division cannot differ between processors.
    numbers = b"".join((array.astype(float) * 9973).round().astype("<i4").data for array in arrays)
    return hashlib.sha256(numbers).hexdigest()[:12]


def header(env):
    game = GAMES[env.rules.game]
    return {
        "rules": f"Rules({', '.join(f'{k}={v!r}' for k, v in env.rules.stored().items())})",
        "seed": SEED,
        "layout": {name: [place.start, place.stop] for name, place in game.layout.items()},
        "actions": list(env.action_names),
        "hands": [" ".join(hand) for hand in env.view("all").hands],
    }


def entry(env, action):
    seen = [env.observe(agent) for agent in env.agents]
    return {
        "action": env.action_names[action],
        "next": env.agent_selection,
        "rewards": [round(reward, 6) for reward in env.rewards.values()],
        "ended": [env.terminations["player_0"], env.truncations["player_0"]],
        "masks": digest(each["action_mask"] for each in seen),
        "observations": digest(each["observation"] for each in seen),
        "state": digest([env.state()]),
    }


def table_for(setup):
    game, options = SETUPS[setup]
    return started(game, SEED, **options)


def record(setup):
    """Two games, so that the second deal of a seed is pinned too."""
    env, lines = table_for(setup), []
    for player in (SEED, SEED + 1):
        lines += [header(env), *(entry(env, action) for action in moves(env, player))]
        env.reset()
    path_of(setup).write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for setup in SETUPS:
        if not path_of(setup).exists():
            record(setup)
            print("recorded", path_of(setup).name)
