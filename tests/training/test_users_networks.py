"""A user's network plays as it learned, or is refused before training."""

import numpy as np
import pytest
import torch
from tiny_runs import tiny, trainer_for
from torch import nn

from jugurk import agents
from jugurk.agents.neural import checkpoint
from jugurk.envs import jug
from jugurk.training import train

SHORT = {"steps": 600, "tables": 16, "batch": 100, "evaluations": 0}
SEEN = jug.batch(tables=8, seed=0).reset()[:2]


class Plain(nn.Module):
    squash = staticmethod(torch.tanh)

    def __init__(self, spec):
        super().__init__()
        self.first, self.last = nn.Linear(spec.inputs, 6), nn.Linear(6, spec.choices)
        self.extend()

    def extend(self):
        pass

    def mix(self, hidden):
        return hidden

    def forward(self, features, history):
        return self.last(self.mix(self.squash(self.first(features))))


class Projected(Plain):
    def extend(self):
        self.projection = torch.randn(6, 6)

    def mix(self, hidden):
        return hidden @ self.projection


class Unlisted(Projected):
    def extend(self):
        self.register_buffer("projection", torch.randn(6, 6), persistent=False)


class Masked(Plain):
    def extend(self):
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(6))

    def mix(self, hidden):
        return ((hidden[:, None] + self.mask).softmax(2) * hidden[:, None]).sum(2)


class Wrapped(Plain):
    def extend(self):
        self.first = nn.utils.weight_norm(self.first)
        self.last = nn.utils.parametrizations.spectral_norm(self.last)


class Half(Plain):
    def extend(self):
        self.scale = nn.Parameter(torch.rand(6, dtype=torch.bfloat16))

    def mix(self, hidden):
        return hidden * self.scale


class InAList(Plain):
    def extend(self):
        self.projections = [np.random.default_rng().normal(size=(6, 6)).astype("f4")]
        nn.init.zeros_(self.last.weight)

    def mix(self, hidden):
        return hidden @ torch.from_numpy(self.projections[0])


class Counting(Plain):
    calls = 1

    def mix(self, hidden):
        self.calls += self.training
        return hidden if self.calls < 10 else -hidden


@pytest.mark.filterwarnings("ignore:.*weight_norm. is deprecated")
@pytest.mark.parametrize("network", [Projected, Unlisted, Masked, Wrapped, Half])
def test_it_plays_as_it_learned(network, tmp_path):
    trainer = trainer_for(jug.Rules(), network=network, averaging=0, optimiser="adam", **SHORT)
    for _ in range(2):
        trainer.iterate()
    trainer.agents()["."].save(tmp_path / "agent.safetensors")
    (learner,) = trainer.learners
    features, choices = learner.encoding.encoded(*SEEN)
    logits = learner.algorithm.policy.outputs(torch.from_numpy(features)).logits.detach().numpy()
    played = agents.make(tmp_path, jug.Rules(), network=network).probabilities(*SEEN)
    junk = (played * (choices == 0)).sum(1)
    np.testing.assert_allclose(
        np.log(played[:, 65] / junk), logits[:, 20] - logits[:, 0], atol=1e-4
    )


@pytest.mark.parametrize("network", [InAList, Counting])
def test_what_cannot_be_saved_is_refused_before_training(network, tmp_path):
    with pytest.raises(ValueError, match=f"{network.__name__}' cannot be saved"):
        tiny("jug", tmp_path / "run", network=network)
    assert not (tmp_path / "run").exists()


def test_another_class_or_an_edited_one_is_refused(tmp_path, monkeypatch):
    run = tiny("jug", tmp_path / "run", network=Plain, minutes=1e-9, **SHORT)

    class Relu(Plain):
        squash = staticmethod(torch.relu)

    with pytest.raises(ValueError, match=r"needs the class .*Plain, not .*Relu"):
        agents.make(run, jug.Rules(), network=Relu)
    monkeypatch.setattr(Plain, "squash", Relu.__dict__["squash"])
    with pytest.raises(ValueError, match="has it been edited"):
        agents.make(run, jug.Rules(), network=Plain)
    with pytest.raises(ValueError, match="has it been edited"):
        tiny("jug", tmp_path / "next", network=Plain, start_from=run, **SHORT)
    with pytest.raises(ValueError, match="has it been edited"):
        train("jug", run, network=Plain, resume=True)


class Constant(Projected):
    def extend(self):
        self.projection = torch.eye(6).flip(0)


@pytest.mark.parametrize("network", [Constant, Projected])
def test_an_older_checkpoint_opens_unless_it_lost_a_random_tensor(network, tmp_path):
    run = tiny("jug", tmp_path / "run", network=network, **SHORT)
    saved = checkpoint.load(run.folder, "jug")
    del saved.arrays["policy/model.projection"], saved.arrays["fingerprint"]
    saved.save(older := tmp_path / "older.safetensors")
    if network is Projected:
        with pytest.raises(ValueError, match=r"draws model\.projection at random"):
            agents.make(older, jug.Rules(), network=network)
    else:
        old, new = (agents.make(each, jug.Rules(), network=network) for each in (older, run))
        np.testing.assert_array_equal(old.probabilities(*SEEN), new.probabilities(*SEEN))
