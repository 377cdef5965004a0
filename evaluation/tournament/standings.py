"""Who did best in a tournament, going by the matches themselves."""

import numpy as np

from ...common.documents import Row
from .results import Tournament


def best_first(tournament: Tournament) -> list[int]:
    """Indices of the agents: by pairings won less pairings lost, and then by rating.

    A rating alone would favour whoever takes most from the weak over an agent that beats it.
    """
    returns = tournament.matrix()
    won = np.nansum(np.sign(returns - returns.T), axis=1)
    ratings = [row["rating"] for row in tournament.ratings] or np.nansum(returns, axis=1).tolist()
    return sorted(range(len(won)), key=lambda index: (-won[index], -ratings[index]))


def in_order(tournament: Tournament, rows: list[Row]) -> list[Row]:
    """A table's rows, the best agent and opponent first."""
    names = [tournament.agents[index] for index in best_first(tournament)]
    return sorted(
        rows, key=lambda row: [names.index(row[key]) for key in ("agent", "opponent") if key in row]
    )


def verdict(tournament: Tournament) -> str:
    """One sentence on who is best, and how sure that is."""
    if not tournament.complete:
        return "The tournament is unfinished, so it names no best agent."
    best = tournament.agents[best_first(tournament)[0]]
    pairs = {(row["agent"], row["opponent"]): row for row in tournament.results}
    own = [row for (agent, opponent), row in pairs.items() if agent == best != opponent]
    if not own:
        return f"{best} played only itself."
    own.sort(key=lambda row: row["interval"][0])
    lost = [row for row in own if row["interval"][1] < 0]
    # With more than two seats, one against many and many against one are different games.
    open_ = [
        row
        for row in own
        if row["interval"][0] <= 0 or pairs[row["opponent"], best]["interval"][1] >= 0
    ]
    if lost:
        return f"No agent is clearly best: {best} leads, but lost to {_against(lost[0])}."
    if open_:
        return f"{best} leads, but these games cannot tell it from {_against(open_[0])}."
    beaten = "" if len(own) == 1 else "every other agent, the closest being "
    closest = min(own, key=lambda row: row["mean_return"])
    return f"{best} is best: by more than luck explains, it beat {beaten}{_against(closest)}."


def _against(row: Row) -> str:
    low, high = row["interval"]
    return (
        f"{row['opponent']} ({row['mean_return']:+z.3f} a game; "
        f"95% interval {low:+z.3f} to {high:+z.3f})"
    )
