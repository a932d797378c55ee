"""The ranks of held-out clicks, and metrics from them."""
