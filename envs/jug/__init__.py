"""Jug: shed your hand by laying cards face down, honestly or not."""

from ..entry import Entry
from ..game import Game
from .observation import FIELDS, observe
from .options import Rules
from .rules import STATE, apply, forfeit, start
from .text import describe, narrate
from .views import View, action_names, view

__all__ = ["Rules", "View", "batch", "env", "layout"]

GAME = Game(
    name="jug",
    version=0,
    rules_type=Rules,
    state_type=STATE,
    fields=FIELDS,
    action_names=action_names,
    start=start,
    apply=apply,
    forfeit=forfeit,
    observe=observe,
    view=view,
    narrate=narrate,
    describe=describe,
)

layout = GAME.layout
env = Entry(Rules).env
batch = Entry(Rules).batch
