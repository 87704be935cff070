"""From raw text and a few names to labels: set expansion, weak labels and Markov logic."""
