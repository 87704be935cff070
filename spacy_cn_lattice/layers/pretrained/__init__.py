"""A pretrained encoder: its file, its fixed tables, and starting a model from it."""
