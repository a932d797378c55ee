"""The ranking of models saved in format 1, which must recommend as they did. None is made now."""
