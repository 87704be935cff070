"""One reader for each annotation format. A reader takes a `SourceFile` and yields `Record`s."""
