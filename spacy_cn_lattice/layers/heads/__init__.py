"""Heads: layers that turn vectors into mentions. Tags stay inside them."""
