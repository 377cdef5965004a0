"""Agents that are neural networks. Only these modules of `agents` need PyTorch."""
