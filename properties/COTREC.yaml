# COTREC, with its authors' training for Diginetica. --recipe=true replaces the schedule.
n_layers: 2                  # L, in each view.
contrastive_weight: 0.001    # β, on the sum over 100 rows.
divergence_weight: 0.005     # α, likewise.
perturbation: 0.5            # ε, the length of the adversarial push on each item.
train_batch_size: 100        # As published.
learning_rate: 0.001         # As published.
