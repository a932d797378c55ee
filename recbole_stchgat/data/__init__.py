"""From click logs to sessions, graphs and RecBole data sets. Knows nothing of models."""
