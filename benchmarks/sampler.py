"""Random legal actions for a batch, at a small fraction of the cost of its step."""

import numpy as np

from jugurk.common.arrays import Array

# Paths that the first release has too, since it is timed with this same sampler.
from jugurk.common.bits import count
from jugurk.common.compiler import kernel


class Sampler:
    """Chooses evenly among each row's legal actions. Rows may be up to 126 wide."""

    def __init__(self, tables: int, actions: int) -> None:
        self._words = np.zeros(tables * actions // 64 + 2, np.uint64)
        self._actions = np.zeros(tables, np.int64)
        self._drawn = 0

    def __call__(self, masks: Array) -> Array:
        packed = np.packbits(masks, bitorder="little")
        self._words.view(np.uint8)[: len(packed)] = packed
        _choose(self._words, masks.shape[1], self._drawn, self._actions)
        self._drawn += len(masks)
        return self._actions


@kernel
def _choose(words: Array, width: int, drawn: int, actions: Array) -> None:
    half = min(width, 63)
    for row in range(len(actions)):
        first = _bits(words, row * width, half)
        second = _bits(words, row * width + half, width - half)
        skip = _fraction(drawn + row) * (count(first) + count(second)) >> 32
        is_late = skip >= count(first)
        legal = second if is_late else first
        skip -= is_late * count(first)
        # Bisection, because a loop of `skip` rounds would cost a mispredicted branch.
        place = 0
        for power in range(5, -1, -1):
            further = place + (1 << power)
            place += (count(legal & ((1 << further) - 1)) <= skip) << power
        actions[row] = is_late * half + place


@kernel
def _bits(words: Array, start: int, length: int) -> np.int64:
    shift, one = np.uint64(start & 63), np.uint64(1)
    low, high = words[start >> 6], words[(start >> 6) + 1]
    joined = low >> shift | high << one << (np.uint64(63) - shift)
    return np.int64(joined & ((one << np.uint64(length)) - one))


@kernel
def _fraction(position: int) -> np.int64:
    """The top 32 bits of SplitMix64's output."""
    mixed = np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed >> np.uint64(32))
