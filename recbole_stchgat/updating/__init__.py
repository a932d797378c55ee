"""Going on from a trained model with newer clicks. It joins serving and training."""
