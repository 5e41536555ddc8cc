"""Pixels: tensors, colour and clips."""
