"""The names that release 0.1.0 offered, and how to describe one so that two versions compare."""

import contextlib
import inspect
import io
from importlib import metadata

import gymnasium

from jugurk import agents, evaluation, explore
from jugurk.envs import agurk, jug

COMMANDS = {
    "train": ["jug"],
    "tournament": ["jug", "random", "heuristic"],
    "exploit": ["jug", "random"],
    "play": ["jug"],
    "sweep": ["sweep.toml"],
}


def command_line(*words):
    """The exit status of the `jugurk` command, run in this process, and all that it printed."""
    (command,) = metadata.distribution("jugurk").entry_points.select(name="jugurk")
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            status = command.load()([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    return status, printed.getvalue()


def parameters(function):
    """The name, kind and default of each parameter."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]


def objects():
    """One of each kind of object that the manual gives attributes or methods."""
    rules = jug.Rules()
    env, other_env, batch = jug.env(), agurk.env(), jug.batch(2)
    env.reset(seed=0)
    other_env.reset(seed=0)
    replay = explore.record("heuristic", "random", rules)
    position = explore.Position(rules, ["7C"])
    habits = explore.habits("heuristic", rules, 4)
    return {
        "jug rules": rules,
        "agurk rules": agurk.Rules(),
        "env": env.unwrapped,
        "jug view": env.unwrapped.view("all"),
        "agurk view": other_env.unwrapped.view("all"),
        "batch": batch,
        "step": batch.reset(),
        "gymnasium": gymnasium.make("jugurk/Jug-v0").unwrapped,
        "gymnasium vector": gymnasium.make_vec("jugurk/Jug-v0"),
        "agent": agents.make("random", rules),
        "match": evaluation.play_match("random", "heuristic", rules, 2),
        "replay": replay,
        "move": replay.moves[0],
        "position": position,
        "opinion": position.ask("heuristic"),
        "habits": habits,
        "share": habits.share(lay="lie"),
        "table": explore.Table(rules, "random"),
        "viewer": explore.Viewer(replay),
    }
