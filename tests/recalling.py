"""A seat's observation, worked out from the rules and that seat's events alone."""

import numpy as np
from referee import DECK, rank, value


def recalled_observation(rules, events, me):
    recall = _jug if rules.game == "jug" else _agurk
    return recall(rules, [(event, (event.seat - me) % rules.players) for event in events])


def _marks(**cards_by_value):
    marks = np.zeros(52)
    for name, cards in cards_by_value.items():
        marks[[DECK.index(card) for card in cards]] = {"half": 0.5, "whole": 1}[name]
    return marks


def _one_hot(size, place, is_set=True):
    return (np.arange(size) == place) & bool(is_set)


def _jug(rules, events):
    seats, hide = np.arange(5) < rules.players, rules.variant == "hide"
    sizes, shares, draws, total_draws = rules.cards * seats, *np.zeros((3, 5))
    claims, (last_answer, answers) = np.zeros((5, 13)), np.zeros((2, 5, 3))
    hand, laid, hidden, exposed, picks, seen_with = set(), set(), set(), set(), [], np.zeros(52)
    turn, is_pending, is_over = 0, False, False
    for event, seat in events:
        left = (seat + 1) % rules.players
        if event.kind == "deal":
            face_up, to_act = event.face_up, left
        elif event.kind == "hand":
            hand = set(event.cards)
        elif event.kind == "draw":
            hand |= {event.card} - {None}
            for counts in (sizes, draws, total_draws):
                counts[seat] += 1
        elif event.kind == "pick":
            picks.append(event.card)
        elif event.kind == "lay":
            lay, layer, to_act, is_pending = event, seat, left, True
            hand -= set(picks)
            laid |= set(picks[:1] if hide else picks)
            hidden |= set(picks[1:] if hide else [])
        elif event.kind == "answer":
            column = {"accept": 0, "JUG": 1}.get(event.answer, 2)
            last_answer[seat], turned_up = _one_hot(3, column), set(event.turned_up)
            answers[seat, column] += 1
            sizes[layer] -= event.laid
            shares[layer] += 1 if hide else event.laid
            claims[layer, rank(lay.claim)] = 1
            to_act = left if event.right is False and not rules.wrong_caller_lays else seat
            draws[to_act], turn, picks, is_pending = 0, turn + 1, [], False
        elif event.kind == "take":
            seen = set(event.cards) if seat == 0 else laid | turned_up
            seen_with[[DECK.index(card) for card in seen]] = seat / 4
            exposed = exposed - seen if seat else exposed | (seen - laid) | turned_up
            hand |= set(event.cards or ())
            sizes[seat] += event.count
            laid, hidden, shares, claims = (
                set(),
                hidden - turned_up,
                0 * shares,
                claims.clip(0, 0.5),
            )
        else:
            is_over = True
    if is_pending:
        sizes[layer] -= lay.hand_before if lay.emptied else len(picks) or 1
        shares[layer] += 1 if hide else len(picks) or 1
    stock = rules.ranks * rules.suits - rules.players * rules.cards - 1 - total_draws.sum()
    return {
        "hand": _marks(whole=hand),
        "picked": _marks(half=picks, whole=picks[:1]),
        "laid": _marks(half=hidden, whole=laid),
        "exposed": _marks(whole=exposed),
        "seen_with": seen_with,
        "suit": _one_hot(4, "CDHS".index(face_up[-1])),
        "face_up": _one_hot(13, rank(face_up)),
        "claim": _one_hot(13, is_pending and rank(lay.claim), is_pending),
        "answering": is_pending,
        "shows_tell": is_pending and lay.shows_tell,
        "hand_before": is_pending and lay.hand_before / 52,
        "stock": stock / 52,
        "pile": shares.sum() / 52,
        "turn": turn / rules.max_turns,
        "seats": seats,
        "to_act": _one_hot(5, to_act, not is_over),
        "hand_sizes": sizes / 52,
        "pile_shares": shares / 52,
        "draws": draws / 3,
        "total_draws": total_draws / 52,
        "claims": claims,
        "last_answer": last_answer,
        "answer_counts": answers / (answers + 10),
        "hide": hide,
        "tell": rules.tell,
        "max_cards": min(rules.max_cards or 52, 52) / 52,
        "wrong_caller_lays": rules.wrong_caller_lays,
        "max_turns": rules.max_turns / 1e6,
    }


def _agurk(rules, events):
    seats, (scores, shown) = np.arange(8) < rules.players, np.zeros((2, 8))
    playing, rounds, is_over = seats.copy(), 0, False

    def next_after(seat):
        return next(each % 8 for each in range(seat + 1, seat + 9) if playing[each % 8])

    for event, seat in events:
        if event.kind == "deal":
            dealer, leader, to_act = seat, next_after(seat), next_after(seat)
            hand, played, trick, to_match = np.zeros(13), np.zeros((8, 13)), np.zeros(8), 0
            sizes, floor, ceiling = rules.cards * playing, 2 * seats, 14 * seats
            rounds = event.round - 1
        elif event.kind == "hand":
            hand = np.bincount([rank(card) for card in event.cards], minlength=13)
        elif event.kind in ("play", "show"):
            played[seat, rank(event.card)] += 1
            hand[rank(event.card)] -= seat == 0
            sizes[seat] -= 1
        if event.kind == "play":
            trick[seat], to_act = value(event.card), next_after(seat)
            if trick[seat] < to_match:
                floor[seat] = trick[seat]
                ceiling[seat] = min(ceiling[seat], 14 if rules.may_duck else to_match - 1)
            to_match = max(trick[seat], to_match * (rules.beat == "highest"))
        elif event.kind == "trick":
            leader, to_act, trick, to_match = seat, seat, np.zeros(8), 0
            shown = shown * (sizes[seat] > 1)
        elif event.kind == "show":
            shown[seat] = value(event.card)
        elif event.kind == "penalty":
            scores[seat] = event.score
            playing[seat] = not (event.is_agurk and rules.elimination)
        elif event.kind == "win":
            is_over = True
    rounds += is_over
    return {
        "hand": hand / 4,
        "to_match": _one_hot(13, to_match - 2),
        "played": played / 4,
        "seats": seats,
        "playing": playing,
        "to_act": _one_hot(8, to_act, not is_over),
        "dealer": _one_hot(8, dealer),
        "leader": _one_hot(8, leader),
        "hand_sizes": sizes / 8,
        "trick": trick / 14,
        "floor": floor / 14,
        "ceiling": ceiling / 14,
        "shown": shown / 14,
        "scores": scores / (rules.limit + 13),
        "round": rounds / (rounds + 10),
        "rounds_left": 1 / (rules.rounds - rounds) if (rules.rounds or 0) > rounds else 0,
        "cards": rules.cards / 8,
        "limit": rules.limit / 1000,
        "beat_highest": rules.beat == "highest",
        "may_duck": rules.may_duck,
        "ties_all": rules.ties == "all",
        "elimination": rules.elimination,
        "reward_points": rules.reward == "points",
    }
