"""Matches, tournaments, ratings and exact best responses."""
