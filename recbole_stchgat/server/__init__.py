"""A recommender behind HTTP, which follows an event log and takes up new models."""
