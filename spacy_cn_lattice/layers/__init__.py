"""Thinc layers: features, encoders and heads over the characters of a batch."""
