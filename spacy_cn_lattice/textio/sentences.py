"""Where a sentence ends."""

import re

# Each is the inside of a regular expression's character class.
SENTENCE_ENDS = "。！？!?"
CLOSERS = "”’」』）)"  # these still belong to the sentence whose end they follow

SENTENCE = re.compile(rf"[^\s{SENTENCE_ENDS}][^{SENTENCE_ENDS}\r\n]*[{SENTENCE_ENDS}]*[{CLOSERS}]*")
