"""Reading click logs as users save them."""
