"""Where a sentence ends. Each is the inside of a regular expression's character class."""

SENTENCE_ENDS = "。！？!?"
CLOSERS = "”’」』）)"  # these still belong to the sentence whose end they follow
