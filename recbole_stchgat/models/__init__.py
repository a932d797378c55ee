"""The networks and baselines, and what they share."""
