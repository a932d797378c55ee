# TMI-GNN, reconstructed. The settings are ours.
interests: 2                 # K.
n_layers: 2                  # Rounds of the three relations.
diversity_weight: 0.1        # On the interests' mean pairwise cosine.
train_batch_size: 100        # Usual in its line of work, like the rest of the schedule.
epochs: 20                   # The most passes over the data.
rate_cut_epochs: 3           # A tenfold cut after every third epoch.
weight_decay: 1e-5           # On every weight.
