"""The games in OpenSpiel. Importing this registers each with `pyspiel.load_game`."""

from ...common.extras import needs_extra

with needs_extra("openspiel", "the OpenSpiel adapter"):
    from .games import game, register_games
    from .policies import from_policy, to_policy

__all__ = ["from_policy", "game", "to_policy"]

register_games()
