"""One seat against agents, as a Gymnasium environment."""
