"""What a text says as a whole: its layout, and its own names. Nothing here knows Docs."""
