"""A linear-chain CRF over BMES tags: arrays in, arrays out, and nothing of spaCy."""
