# STC-HGAT's defaults: every part of the paper on. Its training is in recipe.yaml.

# Sizes
embedding_size: 128          # d, the size of every vector.
MAX_ITEM_LIST_LENGTH: 20     # A prefix is cut to this many latest clicks.

# Form
causal: true                 # A click reads no later one, so one pass serves all prefixes of a session.

# Category nodes
use_categories: true         # false is the paper's ablation -C.
shop_categories: true        # The shop's own categories take the place of LDA's, if it has any.
category_count: 32           # K, the number of LDA topics.
category_top_items: 10       # A category node is the mean of its top k items.
topic_sessions: 20000        # LDA reads this many sessions, those with most items; ~ for all.

# Spatial branch
use_spatial: true            # false is the paper's ablation -S.
spatial_layers: 1            # The number of HyperGAT layers.
max_window: 2                # W: every run of 1 to W clicks is a hyperedge.

# Temporal branch
use_temporal: true           # false is the paper's ablation -T.
temporal_layers: 1           # The number of HGAT layers.
temporal_weight: 0.25        # The weight of the temporal vector in the fusion.
neighbours: 3                # m, the latest earlier sessions that each item consults.
neighbour_vectors: table     # attention: pooled as in the paper; table: stored means.
table_refreshes: 4           # How often per epoch the table of session means is rebuilt.

# Readout
gate_size: 32                # The size of z and of the gate that weighs each click; ~ for d.
last_click_query: true       # The last click joins the session mean in querying the readout.
use_dwell: false             # Where the log has times, the time spent on a click joins its position.

# Losses
use_adaptive_weight: true    # false is the paper's ablation -A: plain cross-entropy.
gamma: 0.5                   # γ of the adaptive weight (2 - 2p)^γ.
use_contrastive: true        # false is the paper's ablation ST-HGAT.
contrastive_weight: 0.1      # λ on the batch mean: 100 times the paper's λ, which is on a sum.

# Ranking in two stages
rerank: true                 # A ranker orders candidates from the network, co-visits and other sources.
