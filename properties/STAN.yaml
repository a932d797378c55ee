# STAN, with the session-rec benchmark's settings for Diginetica.
recent_sessions: 5000        # m, the latest sessions that share an item with the prefix.
nearest_sessions: 500        # k, the most similar of those, which vote.
click_decay: 1.25            # λ1: a click's weight falls by e over this many later clicks.
session_decay_days: 80.0     # λ2: a session's weight falls by e over this many days.
neighbour_decay: 5.0         # λ3: a vote falls by e over this many clicks from the shared item.
epochs: 1                    # Nothing is trained, so one validation is enough.
