# --preset paper: STC-HGAT as published, with the settings of the paper's Diginetica column.
model: STCHGAT               # The only model that takes this preset.
causal: false                # Each prefix has its own graph, in which a click also reads later ones.
cosine_scale: ~              # The raw dot product.
input_dropout: 0.0           # The paper names no dropout.
shop_categories: false       # The paper's categories are LDA's.
category_count: 64           # Not given in the paper.
category_top_items: 20       # Nor this.
topic_sessions: ~            # LDA reads every training session.
spatial_layers: 3            # As published.
max_window: 5                # The paper's best W for the hit rate.
temporal_weight: 1.0         # A plain sum.
neighbours: 8                # Not given in the paper.
neighbour_vectors: attention # Neighbours are pooled by equations 6 to 8, with gradient.
gate_size: ~                 # As wide as every other vector.
last_click_query: false      # The session mean alone queries the readout.
eras: 0                      # Not in the paper.
successor_items: 0           # Nor these.
reversed_share: 0.0          # Nor these.
gamma: 1.0                   # Not given in the paper.
contrastive_weight: 0.1      # The paper's 0.001 on a sum over a batch of 100.
negatives: ~                 # The full softmax.
train_batch_size: 100        # Not given in the paper; usual in its line of work.
min_steps_per_epoch: 1       # So the batch size stands on small data too.
epochs: 8                    # Not given in the paper.
max_fit_prefixes: ~          # However large the data.
stopping_step: 1             # Two epochs in a row without a gain end the run.
learning_rate: 0.001         # As published.
item_learning_rate: ~        # Adam for every weight.
warmup_steps: 0              # A constant rate,
linear_decay: false          # from first step to last.
enable_amp: false            # float32 throughout.
valid_share: 0.1             # As published, but the latest sessions, not random prefixes.
refit: false                 # Test is scored by the model that validation chose.
rerank: false                # The network alone.
