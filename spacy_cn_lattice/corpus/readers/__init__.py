"""One reader for each annotation format. A reader takes a `Source` and yields `Record`s."""
