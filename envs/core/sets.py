"""Sets of cards, ranks or seats inside kernels. Member `n` of a set is bit `n` of an integer."""

from ...common.compiler import inlined
from .cards import ALL_RANKS, RANKS

DEUCES = sum(1 << RANKS * suit for suit in range(4))


@inlined
def only(member: int) -> int:
    return 1 << member


@inlined
def has(members: int, member: int) -> bool:
    return bool(members >> member & 1)


@inlined
def without(members: int, others: int) -> int:
    return members & ~others


@inlined
def first_few(count: int) -> int:
    """The members 0 to `count - 1`."""
    return (1 << count) - 1


@inlined
def at_least(members: int, floor: int) -> int:
    return members >> floor << floor


@inlined
def only_lowest(members: int) -> int:
    return members & -members


@inlined
def ranks_of(cards: int) -> int:
    return (cards | cards >> RANKS | cards >> 2 * RANKS | cards >> 3 * RANKS) & ALL_RANKS


@inlined
def of_rank(cards: int, rank: int) -> int:
    return cards & DEUCES << rank


@inlined
def ranks_by_suit(cards: int) -> tuple[int, int, int, int]:
    clubs, diamonds, hearts = cards, cards >> RANKS, cards >> 2 * RANKS
    return clubs & ALL_RANKS, diamonds & ALL_RANKS, hearts & ALL_RANKS, cards >> 3 * RANKS
