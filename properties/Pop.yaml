# Pop: the most clicked items.
epochs: 1                    # Nothing is trained, so one validation is enough.
