# HCCF, adapted to sessions.
n_layers: 2                  # L.
hyperedges: 128              # The columns of Wu and Wi.
dropout_prob: 0.5            # On A, Hu and Hi.
contrastive_weight: 0.001    # On each InfoNCE term.
graph_sessions: ~            # A training step's graph has this many sessions, drawn afresh; ~ for all.
weight_decay: 1e-7           # As published.
with_recipe:                 # What --recipe=true changes beyond recipe.yaml.
  graph_sessions: 20000      # So that a step does not grow with the log.
