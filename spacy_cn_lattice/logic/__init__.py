"""Markov logic over the mentions of a text: rules, evidence, grounding, inference, learning."""
