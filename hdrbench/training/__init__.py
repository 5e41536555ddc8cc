"""What a network needs to learn: the training loop, checkpoints and weights."""
