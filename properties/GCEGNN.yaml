# GCE-GNN, with its authors' training. --recipe=true replaces the schedule below.
hops: 1                      # Over the global graph. The paper has 2 for Diginetica, at 13 times the cost.
global_neighbours: 12        # The heaviest neighbours that each item keeps in the global graph.
hop_dropout: 0.2             # On the input of each hop.
global_dropout: 0.5          # On the global vector, before it joins the local one.
train_batch_size: 100        # As published.
epochs: 20                   # As published.
learning_rate: 0.001         # As published,
rate_cut_epochs: 3           # with a tenfold cut after every third epoch.
weight_decay: 1e-5           # As published.
