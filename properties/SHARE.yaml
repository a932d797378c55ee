# SHARE, with its authors' training. --recipe=true replaces the schedule.
max_window: 2                # Every run of 1 to this many clicks is a hyperedge.
dropout_prob: 0.3            # On each layer's output, and on all attention weights.
train_batch_size: 100        # As published.
learning_rate: 0.001         # As published.
rate_cut_epochs: 3           # A tenfold cut after every third epoch.
with_recipe:                 # What --recipe=true changes beyond recipe.yaml.
  input_dropout: 0.1         # Less than usual, since the model has dropout of its own.
