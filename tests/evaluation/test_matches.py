import collections
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.envs.core.cards import CARD_NAMES
from jugurk.envs.core.tables import Tables
from jugurk.evaluation import compiled, matches, play_lineup, play_match

SHORT = agurk.Rules(players=2, cards=3, rounds=1)


class Arbitrary:
    """A pure strategy that uses every kind of action."""

    def __init__(self, salt):
        self.salt = salt

    def probabilities(self, observations, masks):
        answer = np.zeros(masks.shape)
        for row, observation, mask in zip(answer, observations, masks, strict=True):
            legal = np.flatnonzero(mask)
            code = self.salt + int(observation.astype(float) @ np.arange(len(observation)) * 997)
            row[legal[code % len(legal)]] = 1
        return answer


def replay(agent, opponent, rules, deals, seed):
    """Each game, one step at a time: the agent's seat, and (seat, action, state after) a move."""
    agent, opponent = agents.make(agent, rules), agents.make(opponent, rules)
    for deal, own in np.ndindex(deals, rules.players):
        tables, moves = Tables(rules, 1, seed, first_table=deal), []
        tables.start(rows := tables.all_rows)
        while tables.states["legal"].any():
            seat = tables.states["seat"][0]
            actions = (agent if seat == own else opponent).sample(*tables.observe(rows))
            tables.play(rows, actions)
            moves.append((seat, actions[0], tables.states.copy()[0]))
        yield own, moves


def jug_behaviour(games, rules):
    seen = collections.defaultdict(list)
    for own, moves in games:
        picks = []
        for seat, action, state in moves:
            if action < 52:
                picks.append(action)
            elif action < 65:
                layer, several = seat, len(picks) > 1
                false = picks[0] != state["face_up"] // 13 * 13 + action - 52
                lie = false and (rules.variant == "hide" or not several)
                suit, claim = state["face_up"] // 13, state["face_up"] // 13 * 13 + action - 52
                held = picks + [card for card in range(52) if state["hands"][seat] >> card & 1]
                could_be_honest, picks = any(card // 13 == suit for card in held), []
                view = jug.GAME.view(state, own, False)
                is_proven = CARD_NAMES[claim] in (
                    *view.hand,
                    *view.laid,
                    *view.hidden,
                    view.face_up,
                )
            elif action > 65:
                right = {66: False, 67: lie, 68: several}[action]
                if layer == own:
                    seen["honest"].append(not (lie or several))
                    seen["lies"].append(lie)
                    seen["several"].append(several)
                    seen["caught"] += [right] * bool(lie or several)
                    seen["unpunished"] += [not right] * bool(lie or several)
                    seen["needless_lies"] += [lie or several] * could_be_honest
                if seat == own:
                    seen["calls"].append(action != 66)
                    seen["missed_lies"] += [action == 66] * is_proven
                    seen["jug_calls"] += [action == 67] * bool(action != 66)
                    seen["right_calls"] += [right] * bool(action != 66)
        seen["truncated"].append(state["truncated"])
    return seen


def agurk_behaviour(games, rules):
    seen = collections.defaultdict(list)
    for own, moves in games:
        rounds = points = 0
        for _, _, state in moves:
            if state["round"] > rounds and not (rules.elimination and points >= rules.limit):
                value = state["shown"][own] % 13 + 2
                seen["last_card"].append(value)
                seen["ace_or_king"].append(value >= 13)
                seen["rounds_lost"].append(state["scores"][own] > points)
            rounds, points = state["round"], state["scores"][own]
        seen["penalty_points"].append(points)
        seen["agurk"].append(points >= rules.limit)
    return seen


@pytest.mark.parametrize(
    "rules",
    [
        jug.Rules(max_turns=20),
        jug.Rules(players=3, variant="hide", max_turns=12),
        agurk.Rules(cards=3),
        agurk.Rules(players=3, cards=4, elimination=True, reward="points", ties="all"),
    ],
)
def test_a_match_equals_its_games_played_one_by_one(rules, monkeypatch):
    # So that tables are dealt again, and the match has several parts.
    monkeypatch.setattr(compiled, "TABLES", 5)
    monkeypatch.setattr(matches, "_FEWEST_GAMES_A_PART", 16)
    deals, pair = 12, (Arbitrary(0), Arbitrary(1))
    match = play_match(*pair, rules, deals * rules.players, seed=5)
    games = list(replay(*pair, rules, deals, seed=5))

    returns = [sum(state["rewards"][own] for *_, state in moves) for own, moves in games]
    winners = [(own, int(moves[-1][2]["winners"])) for own, moves in games]
    wins = [(seats >> own & 1) / max(seats.bit_count(), 1) for own, seats in winners]
    seen = (jug_behaviour if rules.game == "jug" else agurk_behaviour)(games, rules)
    by_deal = np.reshape(returns, (deals, -1))
    separate = by_deal.var(axis=0).sum() / rules.players**2
    assert match.games == len(games)
    assert match.mean_return == pytest.approx(np.mean(returns))
    assert match.win_rate == pytest.approx(np.mean(wins))
    assert match.mean_length == pytest.approx(np.mean([len(moves) for _, moves in games]))
    assert match.narrowing == pytest.approx((separate / by_deal.mean(axis=1).var()) ** 0.5)
    assert match.behaviour == pytest.approx({name: np.mean(each) for name, each in seen.items()})


@pytest.mark.parametrize(
    "rules",
    [jug.Rules(players=players, max_turns=60) for players in range(2, 6)]
    + [agurk.Rules(players=players, rounds=1) for players in range(2, 9)],
    ids=lambda rules: f"{rules.game}-{rules.players}",
)
def test_an_agent_against_itself_scores_zero(rules):
    agent = "heuristic" if rules.game == "jug" else "random"
    match = play_match(agent, agent, rules, games=1000, seed=2026)
    assert match.interval[0] < 0 < match.interval[1]
    assert match.win_rate == pytest.approx(1 / rules.players, abs=0.05)
    # If rotations shared their random numbers, every deal would sum to zero.
    assert match.narrowing is not None


@pytest.mark.parametrize(
    ("agent", "opponent", "rules"),
    [
        ("random", "random", agurk.Rules(players=5, cards=3, rounds=1)),
        ("heuristic", "random", agurk.Rules(players=2, cards=4, rounds=1, reward="points")),
        ("heuristic", "random", jug.Rules(max_turns=5)),
    ],
)
@pytest.mark.slow
def test_intervals_cover_the_truth_95_times_in_100(agent, opponent, rules):
    truth = play_match(agent, opponent, rules, games=40_000, seed=10**6).mean_return
    games = 200 * rules.players
    intervals = [play_match(agent, opponent, rules, games, seed).interval for seed in range(400)]
    assert 0.92 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.98


def test_shared_deals_narrow_the_interval_where_the_cards_decide():
    assert play_match("heuristic", "saver", SHORT, games=4000).narrowing > 2


def test_a_clean_sweep_still_has_an_interval():
    match = play_match("heuristic", "random", jug.Rules(), games=20)
    assert (match.win_rate, match.interval) == (1, pytest.approx((2 * 0.025**0.1 - 1, 1)))


def test_actions_are_sampled():
    class Accepts70:
        def probabilities(self, observations, masks):
            weights = masks * np.array([1] * 66 + [7, 2, 1])
            return weights / weights.sum(axis=1, keepdims=True)

    behaviour = play_match(Accepts70(), "random", jug.Rules(max_turns=20), 2000).behaviour
    assert (behaviour["calls"], behaviour["jug_calls"]) == pytest.approx((0.3, 2 / 3), abs=0.03)


def test_a_rate_of_something_that_never_came_up_is_left_out():
    behaviour = play_match("never-calls", "random", jug.Rules(), games=10).behaviour
    assert behaviour["calls"] == 0
    assert "right_calls" not in behaviour


def test_memory_stays_level(monkeypatch):
    monkeypatch.setattr(matches, "_MOST_GAMES_A_PART", 1024)
    peaks = []
    for games in (10, 20_000, 200_000):
        tracemalloc.start()
        play_match("random", "random", SHORT, games)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_games_are_rounded_up_to_whole_deals():
    assert play_match("random", "random", agurk.Rules(players=3), games=1).games == 3


@pytest.mark.parametrize("mistake", [{"games": 0}, {"games": 10**10}, {"games": 1.5}, {"seed": -1}])
def test_a_mistake_is_named(mistake):
    with pytest.raises((ValueError, TypeError), match=next(iter(mistake))):
        play_match("random", "random", SHORT, **mistake)


def test_the_import_is_light():
    heavy = {"torch", "matplotlib", "scipy.stats", "scipy.optimize", "ray"}
    code = f"import sys, jugurk.evaluation; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("stated", [None, 1.0])
def test_an_interval_holds_its_mean_where_the_range_is_unstated_or_wrong(stated, monkeypatch):
    rules = agurk.Rules(players=2, cards=4, rounds=2, reward="points")
    known = play_match("heuristic", "lowest", rules, games=2000)
    monkeypatch.setattr(agurk.Rules, "largest_return", lambda _: stated)
    unknown = play_match("heuristic", "lowest", rules, games=2000)
    assert unknown.interval == pytest.approx(known.interval)
    assert unknown.interval[0] > 5


def test_the_intervals_of_behaviour_cover_the_truth_95_times_in_100():
    pairing = ("heuristic", "random", jug.Rules(max_turns=8))
    truth = play_match(*pairing, games=40_000, seed=10**6).behaviour
    intervals = [play_match(*pairing, 200, seed).behaviour_intervals for seed in range(150)]
    for name in ("lies", "needless_lies", "unpunished", "calls", "right_calls"):
        covered = [each[name][0] <= truth[name] <= each[name][1] for each in intervals]
        assert 0.9 <= np.mean(covered) < 1, name


def test_a_rate_of_zero_still_has_an_interval():
    low, high = play_match("never-calls", "random", jug.Rules(), 20).behaviour_intervals["calls"]
    assert (low, 0.2 < high < 0.4) == (0, True)


def test_a_line_up_gives_each_seats_return_over_all_dealers():
    rules, salts = agurk.Rules(players=3, cards=3, rounds=1), (0, 1, 2)
    result = play_lineup([Arbitrary(salt) for salt in salts], rules, 30, seed=5)
    seated, returns = [agents.make(Arbitrary(salt), rules) for salt in salts], np.zeros(3)
    for deal, turn in np.ndindex(10, 3):
        tables = Tables(rules, 1, 5, first_table=deal)
        tables.start(rows := tables.all_rows)
        while tables.states["legal"].any():
            agent = seated[(tables.states["seat"][0] - turn) % 3]
            tables.play(rows, agent.sample(*tables.observe(rows)))
            returns += np.roll(tables.states["rewards"][0, :3], -turn) / 30
    assert result.returns == pytest.approx(returns)
    assert len(set(result.returns)) == 3
    assert (result.games, result.agents[1]) == (30, "Arbitrary (2)")


def test_a_line_up_against_a_field_is_the_match():
    rules = agurk.Rules(players=3, cards=3, rounds=1)
    result = play_lineup(["heuristic", "random", "random"], rules, 300)
    match = play_match("heuristic", "random", rules, 300)
    assert (result.returns[0], result.intervals[0]) == (match.mean_return, match.interval)
    with pytest.raises(ValueError, match="each of the 3 seats, not 2"):
        play_lineup(["heuristic", "random"], rules)
