"""Features: layers that give each character some numbers."""
