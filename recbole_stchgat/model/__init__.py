"""The import paths under which a model of one's own finds our base class."""
