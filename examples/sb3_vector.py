"""The native vector environment in the form that Stable-Baselines3 takes."""

import gymnasium
from stable_baselines3.common.vec_env import VecEnv


class SB3Tables(VecEnv):
    """Use this in place of `make_vec_env`, which steps its environments one at a time."""

    def __init__(self, name, tables, **settings):
        self.envs = gymnasium.make_vec(name, tables, autoreset_mode="SameStep", **settings)
        super().__init__(tables, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self):
        observations, _ = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, infos = self.envs.step(self.actions)
        ended = terminated | truncated
        # No "TimeLimit.truncated": a truncated game is a draw, not one to bootstrap past.
        by_table = [{} for _ in range(self.num_envs)]
        for table in ended.nonzero()[0]:
            by_table[table]["terminal_observation"] = infos["final_obs"][table]
        return observations, rewards, ended, by_table

    def env_method(self, name, *arguments, indices=None, **keywords):
        by_table = getattr(self.envs, name)(*arguments, **keywords)
        return [by_table[table] for table in self._get_indices(indices)]

    def get_attr(self, name, indices=None):
        return [getattr(self.envs, name) for _ in self._get_indices(indices)]

    def set_attr(self, name, value, indices=None):
        setattr(self.envs, name, value)

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False for _ in self._get_indices(indices)]

    def close(self):
        self.envs.close()
