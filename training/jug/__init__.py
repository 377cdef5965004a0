"""How the shipped agent for two-player Jug is made: `python -m jugurk.training.jug`."""
