"""Replays, questions for agents, plots and the table widget."""
