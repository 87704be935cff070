"""What `spacy train` takes from our configs, beside the model."""
