"""Tagging a corpus: lines in, JSON lines out, in constant memory.

`plan` pairs inputs with outputs, `reading` cuts them into chunks of lines, a backend hands the
chunks to a `ChunkTagger` in each of its workers, and `writing` puts the results in their files.
"""
