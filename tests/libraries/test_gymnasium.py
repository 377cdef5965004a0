"""The single Gymnasium environment."""

import copy
import pickle
import random

import gymnasium
import numpy as np
import pytest
from gym_helpers import IDS, Fixed, Noisy, Spy, make, play_out
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
games = pytest.mark.parametrize("game", IDS)


@games
@pytest.mark.parametrize("settings", [{}, {"players": 3, "opponents": "random", "seat": 2}])
def test_check_env(game, settings):
    check_env(gymnasium.make(IDS[game], **settings).unwrapped)


@games
@pytest.mark.parametrize("opponents", ["heuristic", "search@4", Noisy, ["random", Noisy]])
def test_a_seed_fixes_the_games_and_the_opponents(game, opponents):
    first, second = (make(game, opponents=opponents) for _ in range(2))
    play_out(second, seed=9)
    globals_before = pickle.dumps((random.getstate(), np.random.get_state()))
    runs = [[play_out(env, seed=3), play_out(env)] for env in (first, second)]
    assert data_equivalence(*runs, exact=True)
    assert not data_equivalence(*runs[0])
    assert pickle.dumps((random.getstate(), np.random.get_state())) == globals_before


@games
def test_the_seat_is_drawn_unless_fixed(game):
    def seats(env):
        env.reset(seed=0)
        return {env.reset()[1]["seat"] for _ in range(40)}

    assert seats(make(game, players=3)) == {0, 1, 2}
    assert seats(make(game, players=3, seat=1)) == {1}


@games
def test_masks_agree_and_are_never_all_zero(game):
    env = make(game)
    _, info = env.reset(seed=0)
    env.action_space.seed(0)
    over = False
    while not over:
        assert 0 < info["action_mask"].sum() < env.action_space.n
        info["action_mask"][:] = 0
        *_, terminated, truncated, info = env.step(env.action_space.sample(env.action_masks()))
        np.testing.assert_array_equal(info["action_mask"], env.action_masks())
        over = terminated or truncated
    assert info["action_mask"].all()
    assert not info["forfeited"]
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)


def test_a_list_with_an_agent_for_each_seat_sits_from_the_learners_left():
    log = []
    env = make("agurk", seat=2, opponents=[Spy(name, log) for name in "abc"])
    env.reset(seed=0)
    assert log == ["b", "c"]
    env.step(env.action_masks().argmax())
    assert log[2] == "a"


def test_any_other_list_is_a_pool_drawn_from_at_each_deal():
    log, met = [], set()
    env = make("agurk", players=2, rounds=1, opponents=[Spy(name, log) for name in "abc"])
    for seed in range(20):
        log.clear()
        play_out(env, seed)
        (opponent,) = set(log)
        met.add(opponent)
    assert met == set("abc")


@pytest.mark.parametrize("form", ["mapping", "pairs", "weights"])
def test_weights_make_a_pool_and_give_each_agent_its_share(form):
    log = []
    weights = dict(zip([Spy(name, log) for name in "abc"], np.array([3, 0, 1]), strict=True))
    settings = {
        "mapping": {"opponents": weights},
        "pairs": {"opponents": list(weights.items())},
        "weights": {"opponents": list(weights), "opponent_weights": list(weights.values())},
    }[form]
    env = make("agurk", seat=3, **settings)
    env.reset(seed=0)
    for _ in range(200):
        env.reset()
    assert set(log) == {"a", "c"}
    assert log.count("a") / len(log) == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize(
    ("game", "options", "stake"),
    [("jug", {}, 1), ("agurk", {}, 1), ("agurk", {"reward": "points"}, 35)],
)
@pytest.mark.parametrize("action", [None, -1, 1000])
def test_an_illegal_action_forfeits(game, options, stake, action):
    env = make(game, **options)
    _, info = env.reset(seed=0)
    _, *outcome, info = env.step(action or info["action_mask"].argmin())
    assert outcome == [-stake, True, False]
    assert info["forfeited"]


@games
def test_a_refused_call_changes_nothing(game):
    env = make(game, illegal="raise")
    _, info = env.reset(seed=0)
    untouched = copy.deepcopy(env)
    with pytest.raises(ValueError, match="is illegal"):
        env.step(info["action_mask"].argmin())
    with pytest.raises(TypeError, match="action"):
        env.step(1.5)
    with pytest.raises(ValueError, match="seed"):
        env.reset(seed=-1)
    with pytest.raises(ValueError, match="1X"):
        env.reset(seed=5, options={"deck": ["1X"]})
    action = info["action_mask"].argmax()
    assert data_equivalence(env.step(action), untouched.step(action), exact=True)
    assert data_equivalence(play_out(env), play_out(untouched), exact=True)


@games
def test_reset_takes_a_deck_and_a_dealer(game):
    env = make(game, players=2, seat=1)
    env.reset(seed=0, options={"deck": ["7c", "2D", "TH"], "dealer": 0})
    assert {"7C", "10H"} <= set(env.view().hand)


def test_a_game_that_ends_before_the_learner_acts_is_dealt_again():
    env = make("jug", players=4, max_turns=2, seat=3)
    for seed in range(20):
        *_, (_, reward, terminated, truncated, info) = play_out(env, seed)
        assert truncated != terminated
        assert reward == (0 if truncated else pytest.approx(-1 / 3))
        assert not info["forfeited"]
    drawn = make("jug", players=5, max_turns=1)
    assert {drawn.reset(seed=seed)[1]["seat"] for seed in range(30)} == {0, 1}


@pytest.mark.parametrize(
    ("max_turns", "wrong_caller_lays", "last_seat"),
    [(1, False, 1), (2, False, 3), (1, True, 1), (3, True, 3)],
)
def test_a_seat_that_can_never_act_is_refused(max_turns, wrong_caller_lays, last_seat):
    options = {"players": 5, "max_turns": max_turns, "wrong_caller_lays": wrong_caller_lays}
    env = make("jug", seat=last_seat, **options)
    assert env.reset(seed=0)[1]["seat"] == last_seat
    with pytest.raises(ValueError, match=r"never act under .*max_turns"):
        make("jug", seat=last_seat + 1, **options)
    with pytest.raises(ValueError, match=r"never act under .*max_turns"):
        env.reset(options={"dealer": 3})


def test_opponents_that_always_end_the_game_first_are_reported():
    # The lowest legal action picks the whole hand, lays it, and accepts.
    env = make("jug", players=3, seat=2, opponents=Fixed(lowest=True))
    with pytest.raises(ValueError, match="before the learner could act"):
        env.reset(seed=0)


def test_after_an_opponent_raises_the_learner_cannot_move_for_it():
    env = make("agurk", seat=0, opponents=Spy("broken", log=None))
    env.reset(seed=0)
    action = env.action_masks().argmax()
    with pytest.raises(ValueError, match="broken"):
        env.step(action)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(action)


@games
@pytest.mark.parametrize(
    "setting",
    [
        *({"seat": 4}, {"seat": "0"}, {"opponents": []}, {"illegal": "x"}, {"reveal": 1}),
        *({"tables": 3}, {"encoding": "x"}, {"opponent_weights": [1, 2]}),
        *({"opponents": {"random": weight}} for weight in (-1, 0, float("nan"), "1")),
        *({"opponents": ["random", ("random", 1)]}, {"opponents": {}}),
        *({"history": -1}, {"history": 10**9}, {"series": 0}),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(game, setting):
    with pytest.raises(
        (ValueError, TypeError), match=f"^(unexpected keyword argument ')?{next(iter(setting))}"
    ):
        make(game, **setting)


@pytest.mark.parametrize("kind", [TypeError, ValueError])
def test_an_unknown_setting_is_answered_with_the_nearest(kind):
    with pytest.raises(kind, match="did you mean 'opponents'"):
        gymnasium.make(IDS["jug"], opponent="random")


def test_make_takes_its_standard_arguments():
    standard = {"max_episode_steps": 2, "disable_env_checker": True, "render_mode": "ansi_list"}
    env = gymnasium.make(IDS["agurk"], players=3, **standard)
    *_, (_, _, terminated, truncated, _) = steps = play_out(env, seed=0)
    assert (len(steps), len(env.render()), terminated, truncated) == (3, 3, False, True)
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(play_out(again, seed=0), steps, exact=True)


@games
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_game_plays_on_identically(game, clone):
    env = gymnasium.make(IDS[game], opponents=["heuristic", "random"])
    _, info = env.reset(seed=1)
    _, _, _, _, info = env.step(info["action_mask"].argmax())
    action = info["action_mask"].argmax()
    runs = [[each.step(action), play_out(each)] for each in (clone(env), env)]
    assert data_equivalence(*runs, exact=True)


@games
def test_text_shows_the_learners_cards_only_when_asked(game, capsys):
    def text(**settings):
        env = make(game, seat=0, **settings)
        env.reset(seed=0)
        return env.render(), env.view().hand

    public, hand = text(render_mode="ansi")
    private, _ = text(render_mode="ansi", reveal="learner")
    assert all(card in private and card not in public for card in hand)
    assert text(render_mode="human")[0] is None
    assert capsys.readouterr().out == f"{public}\n\n" * 2


@games
def test_the_video_wrapper_records_a_game(game, tmp_path):
    from moviepy import VideoFileClip

    options = {"jug": {"max_turns": 2}, "agurk": {"rounds": 1, "cards": 3}}[game]
    env = make(game, render_mode="rgb_array", reveal="learner", **options)
    recorder = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "video"))
    steps = play_out(recorder, seed=0)
    recorder.close()
    (file,) = (tmp_path / "video").glob("*.mp4")
    with VideoFileClip(file) as clip:
        assert clip.n_frames == len(steps)
        assert clip.get_frame(0).shape == env.render().shape
