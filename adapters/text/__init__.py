"""The games as text in and text out, for language models."""

from .environment import env
from .hugging_face import local
from .player import Chat
from .server import chat

__all__ = ["Chat", "chat", "env", "local"]
