"""Steps a second of Jug's self-play on a GPU and on the CPU, as the networks grow."""

import argparse
import tempfile
import time
from typing import Any

import torch

from jugurk.training import train

SHAPES = {"64, 64": [64, 64], "256, 256": [256, 256], "1024, 1024": [1024, 1024]}
LARGE_BATCH = {"tables": 16_384, "batch": 262_144}


def rate(seconds: float, **settings: Any) -> float:
    usual = {"config": "self-play", "progress": False, "evaluations": 0} | settings
    with tempfile.TemporaryDirectory() as folder:
        train("jug", f"{folder}/warm-up", steps=1, **usual)
        began = time.perf_counter()
        steps = train("jug", f"{folder}/run", steps=None, minutes=seconds / 60, **usual).steps
        return steps / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="for each cell")
    parser.add_argument("--threads", type=int, default=4)
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| layers | batch | CPU | GPU | ratio |\n" + "| --- " * 5 + "|")
    for name, widths in SHAPES.items():
        for size, batch in (("default", {}), ("large", LARGE_BATCH)):
            settings = batch | {"hidden": widths, "critic_hidden": widths}
            cpu, gpu = (
                rate(arguments.seconds, device=device, threads=arguments.threads, **settings)
                for device in ("cpu", "cuda")
            )
            print(f"| {name} | {size} | {cpu:,.0f} | {gpu:,.0f} | {gpu / cpu:.2f} |", flush=True)


if __name__ == "__main__":
    main()
