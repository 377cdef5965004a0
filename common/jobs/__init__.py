"""Long jobs: their folders, their signals and their workers."""
