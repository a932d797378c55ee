"""Everything on disk: versioned files, data sets, saved models and locks."""
