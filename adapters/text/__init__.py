"""The games as text in and text out, for language models."""

from .environment import env
from .hugging_face import local
from .player import Chat
from .reply import Reply
from .server import chat

__all__ = ["Chat", "Reply", "chat", "env", "local"]
