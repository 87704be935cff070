"""Dictionaries: normalisation, the word table, matching, word lists and vectors."""
