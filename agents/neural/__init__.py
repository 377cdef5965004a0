"""Agents that are neural networks. Perceptrons play without PyTorch."""
