"""The games in OpenSpiel. Importing this registers each with `pyspiel.load_game`."""

from ...common.extras import needs_extra

with needs_extra("openspiel", "the OpenSpiel adapter"):
    from .policies import from_policy, to_policy
    from .spiel_game import game, register_games

__all__ = ["from_policy", "game", "to_policy"]

register_games()
