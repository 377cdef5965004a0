"""Self-play training and the learned exploiter."""
