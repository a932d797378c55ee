"""From a session to a ranking of the items, for any model."""
