"""TorchRL's wrappers, on each of our interfaces."""

import gymnasium
import pettingzoo
import pytest
import torch
from torchrl.data import Binary
from torchrl.envs import (
    GymEnv,
    GymWrapper,
    PettingZooWrapper,
    check_env_specs,
    default_info_dict_reader,
)

import jugurk  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using")


@pytest.mark.parametrize("name", ["jugurk/Jug-v0", "jugurk/Agurk-v0"])
def test_gym_env_plays_whole_games_by_the_mask(name):
    env = GymEnv(name, players=3, illegal="raise", categorical_action_encoding=True)
    mask = Binary(int(env.action_space.n), dtype=torch.int8)
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], [mask]))
    env.set_seed(0)

    def policy(tensordict):
        return tensordict.set("action", tensordict["action_mask"].argmax())

    played = env.rollout(2000, policy)
    assert played["next", "terminated"][-1]
    assert played["next", "reward"].sum() != 0


def test_gym_env_draws_pictures():
    env = GymEnv("jugurk/Agurk-v0", from_pixels=True, pixels_only=False)
    check_env_specs(env)
    assert env.reset()["pixels"].shape[-1] == 3


def test_gym_wrapper_takes_the_native_vector_environment():
    envs = gymnasium.make_vec("jugurk/Agurk-v0", 5, autoreset_mode="SameStep", rounds=1, cards=3)
    env = GymWrapper(envs, categorical_action_encoding=True)
    env.set_seed(0)

    def policy(tensordict):
        return tensordict.set("action", tensordict["action_mask"].argmax(dim=1))

    played = env.rollout(6, policy, break_when_any_done=False)
    assert played["next", "done"].squeeze(-1).tolist() == [[False, True] * 3] * 5


def test_the_parallel_environment_can_be_played_at_random_by_its_masks():
    parallel = pettingzoo.make("parallel", "jugurk/jug-v0", max_turns=3)
    played = PettingZooWrapper(parallel, seed=0).rollout(500)
    assert played["next", "done"][-1]
    assert (played["player", "info", "acting"].sum(dim=1) == 1).all()
