"""The benchmark: a frozen protocol that scores an agent, or a way of training."""
