"""Saving, loading and recommending. Knows nothing of training."""
