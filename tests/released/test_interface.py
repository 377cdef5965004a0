"""Every name, argument, attribute and flag that release 0.1.0 showed is still there."""

import importlib
import inspect
import re
import subprocess
import sys

import pytest
from released import cases, interface
from released.compare import assert_keeps

from jugurk import agents
from jugurk.training import Settings

RELEASED = cases.stored("interface.json")
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def imported(path):
    module, _, name = path.partition(":")
    # With a fromlist this is `from module import name`, which also finds a submodule.
    return getattr(__import__(module, fromlist=[name]), name)


def assert_takes(function, released):
    """Every call that suited the `released` parameters means the same today."""
    today = interface.parameters(function)
    positions = [each for each in released if each[1] in BY_POSITION]
    assert today[: len(positions)] == positions
    defaults = {name: default for name, _, default in today}
    for name, kind, default in released[len(positions) :]:
        if kind == "KEYWORD_ONLY":
            assert defaults.get(name, "lost") == default, name
        else:
            assert kind in [each[1] for each in today]
    named = {name: None for name, kind, default in released if "VAR" not in kind and not default}
    inspect.signature(function).bind_partial(**named)
    required = {name for name, kind, default in today if "VAR" not in kind and not default}
    assert required == set(named)


def assert_has(thing, members):
    for name, parameters in members.items():
        assert hasattr(thing, name) or name in getattr(thing, "__dataclass_fields__", ()), name
        if parameters is not None:
            assert_takes(getattr(thing, name), parameters)


@pytest.mark.parametrize("path", RELEASED["imports"])
def test_an_import_from_the_manual_or_the_examples_works(path):
    imported(path)


@pytest.mark.parametrize(("path", "parameters"), RELEASED["names"].items(), ids=RELEASED["names"])
def test_a_public_name_takes_the_same_arguments(path, parameters):
    module, _, name = path.partition(":")
    assert_has(importlib.import_module(module), {name: parameters})


@pytest.mark.parametrize("path", RELEASED["classes"])
def test_a_class_keeps_its_fields_and_methods(path):
    assert_has(imported(path), RELEASED["classes"][path])


@pytest.fixture(scope="module")
def objects():
    return interface.objects()


@pytest.mark.parametrize("label", RELEASED["objects"])
def test_an_object_keeps_its_attributes_and_methods(label, objects):
    assert_has(objects[label], RELEASED["objects"][label])


@pytest.mark.parametrize("label", ["step", "move", "share"])
def test_a_named_tuple_unpacks_as_before(label, objects):
    thing = objects[label]
    for item, name in zip(thing, RELEASED["objects"][label], strict=True):
        assert item is getattr(thing, name)


def test_settings_keep_their_names_and_defaults():
    released = RELEASED["settings"]
    for settings in (Settings(), Settings(**released)):
        assert_keeps({name: getattr(settings, name) for name in released}, released)


@pytest.mark.parametrize("game", RELEASED["rules"])
def test_a_game_keeps_its_options_layout_and_agents(game):
    module, _ = cases.TABLES[game]
    rules = module.Rules()
    assert_keeps(vars(rules), RELEASED["rules"][game])
    assert module.Rules(**RELEASED["rules"][game]) == rules
    assert module.layout == {k: slice(*v) for k, v in RELEASED["layouts"][game].items()}
    assert set(agents.names(rules)) >= set(RELEASED["agents"][game])


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_takes_every_flag(command):
    flags, words = RELEASED["flags"][command], []
    for flag, shown in flags.items():
        choices = re.findall(r"[a-z]\w+", shown)
        for value in choices or ["1"]:
            words += [flag, value] if shown else [flag]
    # The unknown flag stops the command once all the others have been read.
    status, said = interface.command_line(command, *interface.COMMANDS[command], *words, "--zzzz")
    assert status == 2
    assert "--zzzz" in said
    assert not [flag for flag in flags if flag in said], said


def test_the_command_gives_its_version_also_as_a_module():
    status, said = interface.command_line("--version")
    assert status == 0
    assert re.fullmatch(r"\d+\.\d+\.\d+\S*\n", said)
    command = [sys.executable, "-m", "jugurk.cli", "--version"]
    assert subprocess.check_output(command, text=True) == said
