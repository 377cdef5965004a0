import dataclasses

import numpy as np
import pytest
from tiny_runs import TINY, assert_same_state, curves, policy_of, tiny, trainer_for

from jugurk.cli.main import main
from jugurk.envs import agurk, jug
from jugurk.training import train
from jugurk.training.config.resolving import resolve
from jugurk.training.league import Timetable
from jugurk.training.storage.folder import RunFolder

TIMETABLE = {"warm_up": 800, "round_steps": 800, "renewal": 1, "exploiters": 2, "head_start": 0.25}
SHORT = {"steps": 4000, "tables": 32, "batch": 128, "evaluations": 0, "league": TIMETABLE}


@pytest.mark.parametrize(
    ("progress", "weights", "learning", "generations", "ages"),
    [
        (0.1, [0, 0, 1], [1, 0, 0], [0, 0, 0], [0.5]),
        (0.22, [1, 0, 0], [0, 1, 0], [1, 1, 0], [0.025, 0.05]),
        (0.3, [1, 0, 0], [1, 1, 0], [1, 1, 0], [0.125, 0.25]),
        (0.5, [0.5, 0.5, 0], [1, 1, 1], [1, 1, 2], [0.375, 0.75, 0.25]),
        (0.62, [1, 0, 0], [0, 1, 0], [1, 3, 2], [0.525, 0.05, 0.55]),
        (1.0, [0.5, 0.5, 0], [1, 1, 1], [1, 3, 4], [1, 1, 0.5]),
    ],
)
def test_the_timetable_on_paper(progress, weights, learning, generations, ages):
    stage = Timetable(resolve("jug", {"league": TIMETABLE, "steps": 4000})).at(progress)
    assert list(stage.weights) == weights
    assert [role.learns for role in stage.roles] == learning
    assert [role.generation for role in stage.roles] == generations
    assert [role.progress(progress) for role in stage.roles][: len(ages)] == pytest.approx(ages)


def test_between_renewals_an_exploiter_keeps_its_weights_and_restarts_its_schedules():
    config = resolve("jug", {"league": TIMETABLE | {"renewal": 3}, "steps": 8000})
    rounds = [Timetable(config).at(0.101 + 0.1 * number).roles[1:] for number in range(9)]
    assert [first.generation for first, _ in rounds] == [1, 1, 1, 1, 1, 1, 7, 7, 7]
    assert [second.generation for _, second in rounds] == [0, 2, 2, 4, 4, 4, 4, 4, 4]
    ages = [first.progress(0.101 + 0.1 * number) for number, (first, _) in enumerate(rounds)]
    assert np.round(ages, 1).tolist() == [0, 0.5] * 4 + [0]


@pytest.mark.parametrize(("steps", "rounds"), [(100, 1), (1600, 1), (8800, 10)])
def test_a_longer_run_has_more_rounds_and_a_short_one_is_mostly_warm_up(steps, rounds):
    config = resolve("jug", {"league": TIMETABLE, "steps": steps})
    assert max(role.generation for role in Timetable(config).at(1).roles[1:]) == rounds
    assert (Timetable(config).at(0.7).weights == (0, 0, 1)) == (steps == 100)


def test_the_timetable_can_be_printed(capsys):
    words = ["--config", "league", "--steps", "33e6", "--league.exploiters", "1", "--timetable"]
    assert main(["train", "jug", "--out", "unused", *words]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "  0.0%  warm-up. Learning: agent.",
        " 45.5%  round 1 of 2, head start. Learning: exploiter-1. "
        "Starting from the agent's weights: agent, exploiter-1.",
        " 49.5%  round 1 of 2. Learning: agent, exploiter-1.",
        " 72.7%  round 2 of 2, head start. Learning: exploiter-1.",
        " 76.8%  round 2 of 2. Learning: agent, exploiter-1.",
    ]


def test_minutes_alone_are_the_default_runs_length(tmp_path):
    config = RunFolder(tmp_path).config_for("jug", None, None, {"minutes": 2}, False)
    assert (config.settings.steps, Timetable(config).at(1).roles[0].progress(1)) == (None, 1)


def test_a_configs_own_league_adds_to_the_packaged_one():
    usual, own = (resolve("jug", {"league": {"agent": each}}) for each in ({}, {"trace": 0.5}))
    assert own.league.agent == usual.league.agent | {"trace": 0.5}
    assert own.league.agent["slowdown"] > 1


def test_opponents_get_their_share_once_the_agent_learns():
    given = {"league": TIMETABLE, "opponents": {"liar": 1, "dumper": 3}, "opponent_share": 0.2}
    config = resolve("jug", given | {"steps": 4000})
    assert Timetable(config).at(0.22).weights == (1, 0, 0, 0, 0)
    assert Timetable(config).at(0.5).weights == pytest.approx([0.4, 0.4, 0.05, 0.15, 0])


def test_with_more_than_two_seats_the_agent_also_plays_for_itself():
    given = {
        "league": TIMETABLE | {"self_play": 0.25},
        "opponents": ["liar"],
        "opponent_share": 0.2,
    }
    config = resolve("jug", given | {"steps": 4000}, {"players": 3})
    assert Timetable(config).at(0.22).weights == (1, 0, 0, 0)
    assert Timetable(config).at(0.5).weights == pytest.approx([0.3, 0.3, 0.2, 0.2])


@pytest.mark.parametrize(
    ("game", "config", "settings", "is_league"),
    [
        ("jug", None, {"network": "gru", "shaping": {"lie": -1}}, True),
        ("jug", None, {"steps": 1e6}, False),
        ("jug", None, {"minutes": 0.5}, False),
        ("jug", None, {"steps": 1e6, "league.warm_up": 0}, True),
        ("jug", "self-play", {}, False),
        ("jug", {"steps": 5}, {}, False),
        ("jug", None, {"opponents": ["liar"]}, False),
        ("jug", None, {"learners": {"one": {}}}, False),
        ("jug", None, {"algorithm": "nfsp"}, False),
        ("agurk", None, {}, False),
        ("agurk", "league", {}, True),
    ],
)
def test_it_is_jugs_default_unless_the_run_says_otherwise(
    game, config, settings, is_league, tmp_path
):
    assert (
        bool(RunFolder(tmp_path).config_for(game, config, None, settings, False).league)
        == is_league
    )


def test_the_default_league_is_the_wide_one(tmp_path):
    default = RunFolder(tmp_path).config_for("jug", None, None, {}, False)
    assert default == resolve("jug", "league-wide")


def test_a_flag_holds_all_through_and_exploiters_play_for_the_games_own_reward():
    config = resolve("jug", "league", None, {"entropy": 0.5, "shaping": {"lie": -1}})
    agent, exploiter = (role.settings for role in Timetable(config).at(0.9).roles[:2])
    assert (agent.entropy, agent.magnet, agent.shaping) == (0.5, 0, {"lie": -1})
    assert (exploiter.shaping, exploiter.history, exploiter.slowdown) == (None, 32, 1)
    assert agent.slowdown > 1
    with pytest.raises(ValueError, match="hidden is a setting of the whole league"):
        resolve("jug", "league", None, {"league.exploiter.hidden": [8]})


def test_a_newcomer_copies_the_agent_which_stands_still_meanwhile():
    trainer = trainer_for(jug.Rules(), "league", **SHORT)
    for _ in range(3):
        trainer.iterate()
    seen = jug.batch(16, 0, history=32).reset()
    before = policy_of(trainer).probabilities(*seen[:2])
    trainer.steps = 800
    trainer._enter(trainer.stage)
    np.testing.assert_array_equal(
        policy_of(trainer, 1).probabilities(*seen[:2], seen.history), before
    )
    for _ in range(30):
        logged, trainer.steps = trainer.iterate(), 800
    assert "learners/exploiter-1/loss/value" in logged
    np.testing.assert_array_equal(policy_of(trainer).probabilities(*seen[:2]), before)
    assert not np.allclose(policy_of(trainer, 1).probabilities(*seen[:2], seen.history), before)


def test_slowdown_shortens_the_policys_step_and_not_the_critics():
    def moved(slowdown):
        trainer = trainer_for(jug.Rules(), minibatches=1, slowdown=slowdown, optimiser="adam")
        before = trainer.agents()["."].arrays
        trainer.iterate()
        after = trainer.agents()["."].arrays
        return [np.abs(after[k] - before[k]).max() for k in after if k.endswith("2.bias")]

    assert moved(1) == pytest.approx([5e-3, 5e-3], rel=0.01)
    assert moved(50) == pytest.approx([1e-4, 5e-3], rel=0.01)


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("jug", {"threads": 2}),
        ("jug", {"rules": jug.Rules(players=4, variant="hide", max_turns=4)}),
        ("agurk", {"rules": dataclasses.replace(agurk.Rules(), rounds=1)}),
        ("kuhn_poker", {}),
    ],
)
def test_it_runs_at_any_table_and_resumes_bit_for_bit(game, settings, tmp_path):
    settings = settings | SHORT
    whole = tiny(game, tmp_path / "whole", "league", **settings)
    for stop in (0.1, 0.45, 0.7):
        going_on = {"callback": lambda report, stop=stop: report.progress < stop, "resume": True}
        assert not tiny(game, tmp_path / "parted", "league", **going_on, **settings).finished
    assert train(game, tmp_path / "parted", resume=True, progress=False).finished
    assert_same_state(whole.folder, tmp_path / "parted", game)
    assert "learners/exploiter-2/loss/value" in curves(whole.folder)
    assert not list(whole.folder.glob("exploiter*"))


def test_a_start_skips_the_warm_up_and_brings_its_own_shapes(tmp_path):
    settings = {name: value for name, value in TINY.items() if "hidden" not in name}
    train("jug", tmp_path, start_from="trained-v0", progress=False, **settings | {"steps": 600})
    stored = resolve("jug", tmp_path / "config.toml")
    assert (stored.league.warm_up, stored.settings.hidden) == (0, (128, 128))


def test_a_users_head_and_callback_go_on_through_the_league(tmp_path):
    def loss(batch, terms):
        return terms | {"guess": (batch.head("one", 1) - 1).square().mean()}

    def note(report):
        errors.append(report.curves["loss/guess"])

    errors = []
    tiny("jug", tmp_path, "league", loss=loss, callback=note, learning_rate=0.05, **SHORT)
    assert max(errors[len(errors) // 5 :]) < 0.5 * errors[0]


def test_an_agent_with_other_options_after_the_warm_up_resumes_with_them(tmp_path):
    league = TIMETABLE | {"agent": {"options": {"rounds": 1}}}
    settings = SHORT | {"algorithm": "rnad", "league": league, "steps": 1600}
    whole = tiny("jug", tmp_path / "whole", "league", **settings)
    tiny("jug", tmp_path / "parted", "league", callback=lambda r: r.progress < 0.7, **settings)
    assert_same_state(whole.folder, train("jug", tmp_path / "parted", resume=True).folder)
