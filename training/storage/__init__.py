"""What a run keeps and starts from: its folder, curves and saved states."""
