# COTREC, with its authors' training for Diginetica. --recipe=true replaces the schedule.
n_layers: 2                  # L, in each view.
contrastive_weight: 0.001    # β, on the sum over 100 rows.
divergence_weight: 0.005     # α, likewise.
perturbation: 0.5            # ε, the length of the adversarial push on each item.
co_training_rows: ~          # The two extra losses read this many rows of a batch; ~ for all.
train_batch_size: 100        # As published.
learning_rate: 0.001         # As published.
with_recipe:                 # What --recipe=true changes beyond recipe.yaml.
  co_training_rows: 100      # The published batch, whose Jaccard graph is the session view.
