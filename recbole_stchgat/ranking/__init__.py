"""Ranking in two stages: several sources propose candidates, and one ranker orders them."""
