"""Floating-point pictures: EXR, Radiance and PFM, and the way from their samples to linear Rec.709."""
