"""Settings, the RecBole trainer, evaluation, and one run from settings to `result.json`."""
