# The fast training recipe. STC-HGAT has it by default, and a baseline with --recipe=true.

# Scores and loss
cosine_scale: 12.0           # Scores are this times the cosine; ~ for the raw dot product.
input_dropout: 0.3           # On a prefix's item vectors; 0 for a RecBole model that has its own.
eras: 6                      # Learned vectors for as many moments of the training period; 0 for none.
era_weight: 4.0              # The length of the era vector that is added to the session vector.
successor_items: 2048        # The most clicked items have a vector for what follows them; 0 for none.
successor_weight: 2.0        # The weight with which the last click's is added to the session vector.
negatives: 1024              # Negatives shared by a batch; ~ for the full softmax.
early_negative_share: 0.5    # The first half of a fit's epochs draws only this share of them.
negative_power: 0.5          # Negatives are drawn by their click count to this power.
hard_negatives: 32           # So many co-visited items of each of the last two clicks are negatives too.

# Schedule
train_batch_size: 1024       # Prefixes per step, over all processes together.
epochs: 8                    # Passes over the data.
max_fit_prefixes: 6000000    # On large data the default epochs shrink, to 2 at least, to stay near this.
first_fit_epochs: 2          # Before a refit, the fit for validation and the ranker is this short.
reversed_share: 0.5          # This share of sessions is read backwards, in every epoch but the last.
learning_rate: 0.006         # The peak learning rate; 0.0015 for RecBole's transformers.
item_learning_rate: 0.006    # That of the item table's row-wise RMSprop; ~ leaves the table to `learner`.
weight_decay: 0.0            # None: unit vectors and dropout do its work.
warmup_steps: 50             # The rate rises from 0 over this many steps.
linear_decay: true           # The rate then falls to 0 by the last epoch's end.
rate_cut_epochs: ~           # And so needs no cuts.
enable_amp: true             # Matrix products in bfloat16, on hardware that has it.
