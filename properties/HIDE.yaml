# HIDE, with its authors' training for Tmall and Last.fm. --recipe=true replaces the schedule.
intents: 4                   # K, the chunks of an embedding.
max_window: 6                # Every run of 2 to this many clicks is a hyperedge.
intent_share: 0.4            # An intent hyperedge holds this share of a prefix's nodes, and one more.
intent_weight: 1e-4          # The weight of the loss that tells the chunks apart.
train_batch_size: 100        # As published.
learning_rate: 0.001         # As published.
epochs: 20                   # As published.
rate_cut_epochs: 3           # A tenfold cut after every third epoch.
weight_decay: 1e-5           # As published.
