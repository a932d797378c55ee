"""A ranker that re-orders a model's best items, from counts over past sessions."""
