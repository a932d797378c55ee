"""The baselines that RecBole lacks, one to a file."""
