"""Networks that imitate an agent, or the rows of a dataset."""
