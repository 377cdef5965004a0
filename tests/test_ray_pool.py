"""A job on Ray sees only the GPUs that it asked for."""

import os

import pytest

from jugurk.common.jobs.ray_pool import ray_pool


@pytest.mark.slow
def test_a_job_sees_only_the_gpus_that_it_asked_for(monkeypatch, ray_home):
    import ray

    def visible():
        return os.environ["CUDA_VISIBLE_DEVICES"]

    # Ray takes its caller's word for the number of GPUs, so none has to exist.
    init = ray.init
    monkeypatch.setattr(ray, "init", lambda *args, **options: init(*args, **options, num_gpus=1))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    monkeypatch.setenv("HOME", ray_home)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with ray_pool(1, 1, {}) as without, ray_pool(1, 1, {}, gpus=1) as with_one:
        seen = [pool.collect(pool.submit(visible)) for pool in (without, with_one)]
    assert seen == ["-1", "3"]
