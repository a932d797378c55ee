# Settings of a run, whatever the model. They override RecBole's defaults.

# Data
data_path: dataset           # The folder that holds one folder per data set.
session_gap_minutes: 30      # Atomic data sets with users: this much idle time ends a session.
test_days: ~                 # Atomic data sets: the last days that are test; ~ suits the log's span.
min_item_clicks: 1           # Atomic data sets: items with fewer training clicks are unknown.
benchmark_filename: ~        # Pre-split atomic files: the parts' names, if not train, valid and test.
catalogue: ~                 # A file of item attributes, in place of the data set's own.
ids_only: false              # Leave out the catalogue, attributes, event types, context and visitors.
valid_share: 0.05            # The latest share of training is validation; up to 0.1 on a small log.
refit: true                  # The final model learns again from all training sessions.

# Training
seed: 2020                   # The same seed, on the same machine and threads, gives the same result.
threads: ~                   # CPU threads; ~ for torch's choice.
tensorboard: false           # Write each epoch's loss and validation figures to DIR/tensorboard.
embedding_size: 128          # The same for every model (transformers call it hidden_size).
MAX_ITEM_LIST_LENGTH: 20     # A prefix is cut to this many latest clicks.
train_batch_size: 1024       # Prefixes per step, over all processes together.
min_steps_per_epoch: 200     # On small data the default batch shrinks to give this many steps; a given one never.
epochs: 30                   # Passes over the data. Without linear_decay, validation picks the best.
max_fit_prefixes: ~          # On large data the default epochs shrink to stay near this; given ones never.
first_fit_epochs: ~          # With linear_decay and a refit: the epochs of the fit for validation.
stopping_step: 2             # Without linear_decay: stop once more than this many epochs in a row were not the best.
warmup_steps: 0              # The rate rises from 0 over this many steps.
linear_decay: false          # The rate then falls to 0 by the last epoch's end.
rate_cut_epochs: ~           # The rate is cut tenfold after every so many epochs; ~ for never.

# Evaluation
metrics: [Hit, MRR, NDCG]    # Also Recall, Precision, MAP, ItemCoverage, GiniIndex, TailPercentage and AveragePopularity.
tail_ratio: 0.1              # TailPercentage's share of the items or, above 1, their highest count.
topk: [10, 20]               # The list lengths at which they are measured.
target_events: ~             # The event types to predict, such as [cart, purchase]; ~ for all.
valid_metric: MRR@20         # The figure by which validation chooses.
eval_batch_size: 256         # Prefixes scored at once; fewer if the catalogue is very large.
metric_decimal_place: 6      # Digits kept in each figure.

# Ranking in two stages
rerank: false                # A ranker orders candidates from the model, co-visits and other sources.
rerank_share: 0.05           # The training sessions, just before validation, that fit the ranker.
rerank_candidates: 100       # How many candidates the model proposes.
