"""What a run is told: its settings, line-ups and rules, read and checked."""
