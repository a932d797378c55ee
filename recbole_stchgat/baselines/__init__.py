"""Models that RecBole lacks, one to a file."""
