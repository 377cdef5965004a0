"""Tournaments: pairings, ratings and reports."""
