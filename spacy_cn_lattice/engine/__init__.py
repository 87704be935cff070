"""The integer engine: a quicker way to run a trained model of features, a DilatedCNN and tags."""
