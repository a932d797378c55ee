"""A small head that re-scores the best candidates of any model."""
