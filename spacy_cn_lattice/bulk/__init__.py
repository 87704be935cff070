"""Tagging a corpus: texts in, JSON lines or a table out, in constant memory.

`plan` pairs inputs with outputs. `run` reads them in chunks, has a backend hand those to a
`ChunkTagger` in each of its workers, and puts the results in their files. `views` says what is
written for each text.
"""
