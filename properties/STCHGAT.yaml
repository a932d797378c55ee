# STC-HGAT's defaults: the fast recipe, with every part of the paper on.

# Items and scores
embedding_size: 128          # d, the size of every vector.
MAX_ITEM_LIST_LENGTH: 20     # A prefix is cut to this many latest clicks.
cosine_scale: 12.0           # Scores are this times the cosine; ~ for the paper's raw dot product.
input_dropout: 0.3           # Dropout on a prefix's item vectors.

# Category nodes
use_categories: true         # false is the paper's ablation -C.
category_count: 64           # K, the number of LDA topics.
category_top_items: 20       # A category node is the mean of its top k items.
topic_sessions: 40000        # LDA reads this many sessions, those with most items; ~ for all.

# Spatial branch
use_spatial: true            # false is the paper's ablation -S.
spatial_layers: 1            # The number of HyperGAT layers.
max_window: 3                # W: every run of 1 to W clicks is a hyperedge.

# Temporal branch
use_temporal: true           # false is the paper's ablation -T.
temporal_layers: 1           # The number of HGAT layers.
temporal_weight: 0.25        # The weight of the temporal vector in the fusion.
neighbours: 4                # m, the latest earlier sessions that each item consults.
neighbour_vectors: table     # attention: pooled as in the paper; table: stored means.
table_refreshes: 4           # How often per epoch the table of session means is rebuilt.

# Readout
last_click_query: true       # The last click joins the session mean in querying the readout.
use_dwell: false             # Where the log has times, the time spent on a click joins its position.
eras: 6                      # Learned vectors for as many moments of the training period; 0 for none.
era_weight: 4.0              # The length of the era vector that is added to the session vector.

# Losses
use_adaptive_weight: true    # false is the paper's ablation -A: plain cross-entropy.
gamma: 0.5                   # γ of the adaptive weight (2 - 2p)^γ.
use_contrastive: true        # false is the paper's ablation ST-HGAT.
contrastive_weight: 0.1      # λ on the batch mean: 100 times the paper's λ, which is on a sum.
negatives: 2048              # Negatives shared by a batch; ~ for the full softmax.
negative_power: 0.5          # Negatives are drawn by their click count to this power.

# Training
epochs: 4                    # The most passes over the data; validation picks the best of them.
learning_rate: 0.006         # The peak learning rate.
item_learning_rate: 0.006    # That of the item table's row-wise RMSprop; ~ leaves the table to `learner`.
warmup_steps: 50             # The rate rises from 0 over this many steps.
linear_decay: true           # The rate then falls to 0 by the last epoch's end.
enable_amp: true             # Matrix products in bfloat16, on hardware that has it.
rerank: true                 # A small head re-scores the best candidates.
