"""From texts to scored mentions, with nothing of Docs."""
