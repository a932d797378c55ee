# V-SKNN, with the session-rec benchmark's settings for Diginetica.
recent_sessions: 5000        # m, the latest sessions that share an item with the prefix.
nearest_sessions: 500        # k, the most similar of those, which vote.
click_weights: quadratic     # A click's weight by its position: quadratic or logarithmic.
decay_power: 1.0             # A vote is divided by r to this power; r counts back to the shared item.
rarity_weight: 10.0          # λ, how much rare items are favoured.
epochs: 1                    # Nothing is trained, so one validation is enough.
