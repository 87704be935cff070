"""Encoders: layers that mix in the context of each character."""
