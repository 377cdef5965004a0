"""A network of your own reads the history, and so finds out which of three callers it faces.

python examples/studies/own_network.py runs/own-network
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from jugurk import agents
from jugurk.envs import jug
from jugurk.evaluation import Match, play_match
from jugurk.training import train

CALLERS = ["never-calls", "calls-jug", "calls-extra"]


class Listener(nn.Module):
    """Sums an embedding of who gave which answer in each event."""

    def __init__(self, spec: Any) -> None:
        super().__init__()
        self.answers = nn.EmbeddingBag(2 * 4, 16, mode="sum", padding_idx=0)
        self.top = nn.Sequential(
            nn.Linear(spec.inputs + 16, 64),
            nn.LayerNorm(64),
            nn.ReLU(),
            nn.Linear(64, spec.choices),
        )

    def forward(self, features: Tensor, history: Tensor) -> Any:
        seat, answer = (history[..., jug.event_layout[name]] for name in ("seat", "answer"))
        heard = self.answers((4 * seat + answer) * (answer > 0))
        return self.top(torch.cat([features, heard.tanh()], dim=1))


def study(out: Path, size: float = 1.0) -> dict[tuple[str, str], Match]:
    rules, matches = jug.Rules(), {}
    for name, network, history in ("mlp", "mlp", 0), ("listener", Listener, 16):
        parts: dict[str, Any] = {"network": network, "history": history, "opponents": CALLERS}
        run = train(
            "jug",
            out / name,
            "self-play",
            steps=round(1e6 * size),
            batch=8192,
            evaluations=0,
            **parts,
        )
        agent = agents.make(run, rules, network=network)
        for caller in CALLERS:
            match = matches[name, caller] = play_match(
                agent, caller, rules, round(1e4 * size), 2026
            )
            low, high = match.interval
            print(f"{name:9}{caller:12}{match.mean_return:+.3f} ({low:+.3f} to {high:+.3f})")
    return matches


if __name__ == "__main__":
    study(Path(sys.argv[1]))
