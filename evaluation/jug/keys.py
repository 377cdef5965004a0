"""Grouping by 64-bit keys. A hash table does it several times as fast as `np.unique`."""

import numpy as np

from ...common.arrays import Array
from ...common.compiler import kernel


def numbered(keys: Array) -> tuple[Array, Array]:
    """A number for each key, in the order that they first appear, and where each first does."""
    slots = np.full(2 << len(keys).bit_length(), -1, np.int32)
    numbers, firsts = np.empty((2, len(keys)), np.int64)
    return numbers, firsts[: _number(keys, slots, numbers, firsts)]


@kernel
def _number(keys: Array, slots: Array, numbers: Array, firsts: Array) -> int:
    known, last = 0, len(slots) - 1
    for index in range(len(keys)):
        slot = np.int64(keys[index]) & last
        while slots[slot] >= 0 and keys[firsts[slots[slot]]] != keys[index]:
            slot = (slot + 1) & last
        if slots[slot] < 0:
            slots[slot], firsts[known], known = known, index, known + 1
        numbers[index] = slots[slot]
    return known
