"""Teaching an encoder what BERT knows of a text. It needs the `transformers` extra."""
