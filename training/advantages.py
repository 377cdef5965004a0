"""Credit for each seat's decisions, whoever moves in between."""

from ..common.arrays import Array
from ..common.compiler import kernel

# In place of the row of the same seat's next decision.
GAME_OVER = -1
PENDING = -2
NO_ROW = -1


@kernel
def subtract_control_variates(waiting: Array, luck: Array, rewards: Array) -> None:
    """Give the other seats back what the luck of each decision cost them.

    Luck is how much better the critic thinks the sampled choice than the policy's average. Its
    mean is zero, so this adds no bias, and between two seats it cancels the other's dice.
    """
    for row in range(len(waiting)):
        others = 0
        for other in waiting[row]:
            others += other != NO_ROW
        for other in waiting[row]:
            if other != NO_ROW:
                rewards[other] += luck[row] / others


@kernel
def estimate_advantages(
    following: Array, rewards: Array, expected: Array, chosen: Array, trace: float, out: Array
) -> None:
    """How much better each decision turned out than the critic's value for that choice.

    `expected` is the critic's value before choosing and `chosen` after. If they are equal,
    this is the generalised advantage estimate, without discounting, along each seat's own
    decisions. Where they differ, the luck of the seat's later choices cancels out. A
    truncated game is a draw, so nothing is estimated past it.
    """
    for row in range(len(following) - 1, -1, -1):
        after = following[row]
        if after == PENDING:
            out[row] = 0
        elif after == GAME_OVER:
            out[row] = rewards[row] - chosen[row]
        else:
            out[row] = rewards[row] + expected[after] + trace * out[after] - chosen[row]
