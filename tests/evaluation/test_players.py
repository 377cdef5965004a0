"""Matches and tournaments of agents that remember."""

import collections
import dataclasses
import signal
import threading
import types

import entrants
import numpy as np
import pytest

from jugurk import agents
from jugurk.agents import loop
from jugurk.cli.main import main
from jugurk.common import progress as bars
from jugurk.envs import agurk, jug
from jugurk.envs.core.replay import FORFEIT, Replay
from jugurk.evaluation import TournamentError, play_match, play_tournament, scoring
from jugurk.evaluation.matches import MatchPlan

TWO = agurk.Rules(players=2, cards=3, rounds=1)
THREE = agurk.Rules(players=3, cards=4, rounds=2, reward="points")


@pytest.mark.parametrize("rules", [jug.Rules(max_turns=15), THREE])
def test_both_loops_play_the_same_games(rules, monkeypatch):
    monkeypatch.setattr(loop, "TABLES", 7)
    plan = MatchPlan(("heuristic", "random"), rules, 30, 4, first_deal=9, series=3)
    fast = plan.play()
    monkeypatch.setattr(scoring, "suits_compiled", lambda _: False)
    slow = plan.play()
    for name in ("returns", "winners", "lengths", "counts"):
        np.testing.assert_array_equal(getattr(fast, name), getattr(slow, name))


def test_a_player_scores_what_the_same_policy_does():
    player, policy = (
        play_match(each, "heuristic", THREE, 300) for each in (entrants.First, "lowest")
    )
    assert player.counts == {"moves": 300 * 6, "forfeits": 0}
    assert dataclasses.replace(player, counts={}) == policy


def test_each_object_plays_one_series_in_one_seat_and_no_deal_twice():
    lives = collections.defaultdict(list)

    class Diarist(entrants.First):
        def finish(self, events, reward):
            hand = next(event for event in events if event.kind == "hand")
            lives[self].append((hand.seat, hand.cards))

    match = play_match(Diarist, Diarist, THREE, games=100, series=7)
    assert match.games == 105
    assert [len(set(life)) for life in lives.values()] == [7] * 45
    assert all(len({seat for seat, _ in life}) == 1 for life in lives.values())


def test_intervals_are_taken_over_whole_series():
    class Fickle:
        """Good or bad for life, so that a series' games are much alike."""

        def __init__(self, rules, seed):
            self.place = -(seed % 2)

        def choose(self, view, events, legal):
            return legal[self.place]

    truth = np.mean(
        [play_match(each, "saver", TWO, 20_000).mean_return for each in ("lowest", "highest")]
    )
    played = [play_match(Fickle, "saver", TWO, 600, seed, series=25) for seed in range(20)]
    single = play_match(Fickle, "saver", TWO, 600)
    assert sum(each.interval[0] < truth < each.interval[1] for each in played) >= 18
    assert np.ptp(played[0].interval) > 2 * np.ptp(single.interval)
    assert np.ptp(played[0].behaviour_intervals["last_card"]) > 1.5 * np.ptp(
        single.behaviour_intervals["last_card"]
    )


@pytest.mark.slow
def test_workers_change_nothing():
    listed = ["entrants:Drifter", entrants.Reader, entrants.Drifter(seed=1)]
    settings = {"games": 400, "series": 3, "mixed": True}
    alone, shared = (play_tournament(listed, THREE, **settings, workers=n) for n in (1, 2))
    assert alone == shared
    assert [row["agent"] for row in alone.counts] == ["entrants:Drifter", "Drifter"]


class Allergic(entrants.First):
    """Fails when it is dealt the ace of spades and a deuce."""

    error = RuntimeError("sneeze")

    def choose(self, view, events, legal):
        if "AS" in view.hand and legal[0] == 0:
            raise self.error
        return legal[0]


def test_a_failure_names_its_game_and_keeps_the_games_before_it():
    with pytest.raises(agents.AgentError, match=r"at move \d of game \d+, raised Run") as caught:
        play_match(Allergic, "saver", TWO, games=1000)
    kept = caught.value.match
    assert kept.games == int(str(caught.value).split("game ")[1].split(",")[0]) // 2 * 2
    assert kept == play_match(entrants.First, "saver", TWO, games=kept.games)


def test_a_failure_may_count_as_a_forfeit():
    class Clumsy(entrants.First):
        def choose(self, view, events, legal):
            return -1

        def finish(self, events, reward):
            ends.append((events[-1].kind, reward))

    ends = []
    with pytest.warns(UserWarning, match="first: agent 'Clumsy', at move 2 of game 0, chose badly"):
        match = play_match("random", Clumsy, TWO, games=10, forfeit=True)
    assert (match.win_rate, match.opponent_counts["forfeits"]) == (1, 10)
    assert {reward for _, reward in ends} == {-1}


def test_giving_up_is_always_a_forfeit_and_a_failed_server_never(monkeypatch):
    monkeypatch.setattr(Allergic, "error", agents.Forfeit("no reply that can be read"))
    assert play_match(Allergic, "saver", TWO, games=1000).counts["forfeits"] > 0
    monkeypatch.setattr(Allergic, "error", agents.ServiceError("the server is down"))
    with pytest.raises(agents.ServiceError, match="could not go on: the server is down"):
        play_match(Allergic, "saver", TWO, games=1000, forfeit=True)


class Talker(entrants.Drifter):
    """Stands in for a language model, whose every answer is paid for."""

    concurrency = 4
    paid, credit = [], 10**9

    def __init__(self, rules, seed):
        super().__init__(rules, seed)
        self.transcript, self.counts = [], {"retries": 0}

    def choose(self, view, events, legal):
        if len(Talker.paid) >= Talker.credit:
            raise agents.ServiceError("no credit")
        Talker.paid.append(threading.current_thread())
        self.counts["retries"] += len(legal) == 2
        self.transcript.append({"messages": [{"role": "assistant", "content": str(legal)}]})
        if legal[0] == 0:
            raise agents.Forfeit("deuces confuse it")
        return super().choose(view, events, legal)


def test_slow_players_are_asked_several_at_once():
    meeting = threading.Barrier(4, timeout=60)

    class Waits(entrants.First):
        concurrency = 4

        def choose(self, view, events, legal):
            # Each game has two moves of its own, so all four meet again and again.
            meeting.wait()
            return legal[0]

    assert play_match(Waits, "saver", TWO, 16) == play_match(entrants.First, "saver", TWO, 16)


@pytest.mark.parametrize("series", [1, 2])
def test_a_stopped_tournament_pays_for_no_finished_game_again(series, tmp_path, monkeypatch):
    monkeypatch.setattr(Talker, "paid", [])
    settings = {"agents": [Talker, "saver"], "rules": TWO, "games": 60, "series": series}
    unbroken, cost = play_tournament(**settings, workers=1), len(Talker.paid)
    monkeypatch.setattr(Talker, "credit", cost + cost // 2)
    with pytest.raises(TournamentError, match="no credit"):
        play_tournament(**settings, out=tmp_path, workers=1)
    monkeypatch.setattr(Talker, "credit", 10**9)
    assert play_tournament(**settings, out=tmp_path, resume=True, workers=1) == unbroken
    # Only the four series that were in play are begun again.
    assert len(Talker.paid) - 2 * cost < 4 * 2 * series

    folder = tmp_path / "games" / "0-Talker-vs-saver"
    replays = [Replay.load(folder / f"{game}.json") for game in range(60)]
    returns = [replay.returns[replay.players.index("Talker")] for replay in replays]
    said = [entry for replay in replays for entry in replay.transcript if "messages" in entry]
    forfeits = sum(replay.moves[-1].name == FORFEIT for replay in replays)
    (counts,) = unbroken.counts
    assert np.mean(returns) == pytest.approx(unbroken.results[0]["mean_return"])
    assert (counts["moves"], counts["forfeits"]) == (len(said), forfeits)
    assert counts["retries"] == sum(each["messages"][0]["content"].count(" ") == 1 for each in said)
    assert unbroken.results[1]["opponent_forfeits"] == forfeits > 0


def test_a_transcript_survives_a_new_list_and_numpys_numbers(tmp_path):
    class Forgetful(entrants.First):
        def __init__(self, rules, seed):
            self.transcript = []

        def choose(self, view, events, legal):
            self.transcript.append({"value": np.float32(0.5), "odds": np.array([np.nan, 1])})
            return legal[0]

        def finish(self, events, reward):
            self.transcript = []

    play_tournament([Forgetful, "saver"], TWO, 6, series=3, out=tmp_path, workers=1)
    for game in range(6):
        entries = Replay.load(tmp_path / "games/0-Forgetful-vs-saver" / f"{game}.json").transcript
        assert [(each["value"], each["odds"]) for each in entries] == [(0.5, [None, 1])] * 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, None])
def test_a_slow_players_finished_games_outlast_any_stop(stop, tmp_path, monkeypatch):
    """With no signal, the job ends as if it had been killed."""
    monkeypatch.setattr(loop, "_QUICK_SECONDS", 0)
    monkeypatch.setattr(scoring, "_SECONDS_BETWEEN_SAVES", 60 if stop else -1)
    ends = []

    class Slow(entrants.Drifter):
        def finish(self, events, reward):
            ends.append(reward)
            if len(ends) == 31 and not stop:
                raise KeyboardInterrupt
            if len(ends) == 30 and stop:
                signal.raise_signal(stop)

    settings = {"agents": [Slow, "saver"], "rules": TWO, "games": 40, "workers": 1}
    usual = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        with pytest.raises(KeyboardInterrupt):
            play_tournament(**settings, out=tmp_path)
    finally:
        signal.signal(signal.SIGTERM, usual)
    before = len(ends)
    resumed = play_tournament(**settings, out=tmp_path, resume=True)
    assert len(ends) - before == 10
    assert resumed == play_tournament(**settings)
    assert [path.name for path in (tmp_path / "progress").iterdir()] == ["0.json"]


@pytest.mark.parametrize(("seconds", "most_in_play"), [(1, 1), (1e-6, 40)])
def test_a_slow_player_gets_one_game_at_a_time_and_a_quick_one_many(
    seconds, most_in_play, monkeypatch
):
    clock, in_play, seen = [0.0], set(), []
    monkeypatch.setattr(loop, "time", types.SimpleNamespace(perf_counter=lambda: clock[0]))

    class Timed(entrants.First):
        def choose(self, view, events, legal):
            clock[0] += seconds
            in_play.add(self)
            seen.append(len(in_play))
            return legal[0]

        def finish(self, events, reward):
            in_play.remove(self)

    play_match(Timed, "saver", agurk.Rules(players=2, rounds=2), 40)
    assert max(seen) == most_in_play


def test_with_forfeits_the_command_prints_the_first_failure(capsys):
    words = "agurk entrants:Misspelt random --rules.rounds 1 --games 600 --forfeit --workers 1"
    assert main(["tournament", *words.split()]) == 0
    # Once for each of the two pairings.
    assert capsys.readouterr().err.count("game 0, raised AttributeError") == 2


def test_the_command_takes_series_and_shows_counts(capsys):
    words = "agurk entrants:Drifter random --rules.rounds 1 --games 30 --series 5 --forfeit"
    assert main(["tournament", *words.split(), "--workers", "1"]) == 0
    out = capsys.readouterr().out
    assert "40 games a pairing in series of 5" in out
    assert "forfeits" in out


@pytest.mark.parametrize(("progress", "is_shown"), [(True, True), (None, True), (False, False)])
def test_a_long_match_shows_its_progress_to_the_end(progress, is_shown, monkeypatch, capsys):
    monkeypatch.setattr(bars, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(bars, "_is_watched", lambda: True)
    play_match(entrants.First, "random", TWO, games=600, progress=progress)
    err = capsys.readouterr().err
    assert ("100%" in err and "600 of 600 games" in err) == is_shown
