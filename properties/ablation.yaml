# What `stchgat ablate` runs beside the whole model and the re-ranker.

variants:                    # The paper's five, each with the switch that it turns off.
  no spatial branch (-S): use_spatial
  no temporal branch (-T): use_temporal
  no categories (-C): use_categories
  no contrastive loss (ST-HGAT): use_contrastive
  no adaptive weight (-A): use_adaptive_weight

sweeps:                      # Unless --sweep is given. Each point is run with one seed.
  max_window: [1, 2, 5]
  contrastive_weight: [0.01, 0.1, 1.0]
  spatial_layers: [1, 2, 3]
