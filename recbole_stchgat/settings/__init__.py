"""Typed settings, their default values, and how they are merged."""
