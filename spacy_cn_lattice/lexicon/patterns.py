"""Codes that only their whole form gives away, such as an address on the web or a card's number.

A convolution sees too few characters to count to eighteen. Saved models have learnt these kinds by
their numbers, so a change here needs a new version of `KnownNames`.
"""

import re

import numpy as np

from ..kernels.compiled import lean_kernel
from .normalize import decode

_DAY = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
_PATH = r"(?:[\w#%&*+./:=?@~-]*[\w/=#])?"
_FORMS = {
    "email": r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,4}\.[a-z]{2,12}",
    "url": rf"(?:(?:https?|ftp)://|www\.){_PATH}|(?:[a-z\d-]{{1,63}}\.){{1,5}}"
    rf"(?:com|cn|net|org|io|gov|edu|cc|me|tv|hk|tw|top|xyz|co|ly|ai|app|vip)\b(?:[/:?]{_PATH})?",
    "resident": rf"[1-8]\d{{5}} ?{_DAY} ?\d{{3}}[\dx]",
    "mobile": r"(?:\(?(?:\+|00)?86\)?[ -]?)?1[3-9]\d[ .-]?[\d*]{4}[ .-]?\d{4}",
    "landline": r"(?:\+86[ -]?\d{2,3}[ -]|\(0\d{2,3}\) ?|0\d{2,3}[ -]?)\d{3,4}[ -]?\d{4}"
    r"|[48]00[ -]?(?:\d{3}[ -]?\d{4}|\d{4}-\d{3})",
    "card": r"[3-69]\d{14,18}|[3-69]\d{3}(?:[ -]\d{4}){3}(?:[ -]?\d{1,3})?",
    "day": _DAY,
    "code": r"(?=[a-z]{0,6}\d)[a-z\d]{7,}",
}
# A number whose check digit is right is a kind of its own.
KINDS = (*_FORMS, "checked resident", "checked card")
_ANY_FORM = "|".join(f"(?P<{kind}>{form})" for kind, form in _FORMS.items())
_PATTERN = re.compile(rf"(?<![a-z\d])(?:{_ANY_FORM})(?![a-z\d])", re.ASCII)
# A shipping line may run a room's number into a mobile's.
_GLUED = re.compile(r"[a-z\d]{1,5}1[3-9]\d{9}")
_SHORTEST = 5
_DOUBLED = str.maketrans("0123456789", "0246813579")


def match_patterns(codes: np.ndarray, offsets: np.ndarray) -> list[tuple[int, int, int]]:
    """Return the (start, end, kind) of each code in normalised text. None crosses a sequence."""
    runs = np.empty((len(codes) // _SHORTEST, 2), np.int64)
    if not (n_runs := _find_runs(codes, offsets, runs)):
        return []
    text, found = decode(codes), []
    for at, end in runs[:n_runs].tolist():
        for match in _PATTERN.finditer(text[at:end]):
            found.append((at + match.start(), at + match.end(), KINDS.index(_name_kind(match))))
            if match.lastgroup == "code" and _GLUED.fullmatch(match[0]):
                found.append((at + match.end() - 11, at + match.end(), KINDS.index("mobile")))
    return found


def _name_kind(match: re.Match[str]) -> str:
    kind, digits = str(match.lastgroup), match[0].replace(" ", "").replace("-", "")
    if kind == "resident":
        # ISO 7064 weighs the digits by powers of 2, and 13 is 2 modulo 11.
        is_right = int(digits.replace("x", "a"), 13) % 11 == 1
    elif kind == "card":
        is_right = not sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10
    else:
        return kind
    return f"checked {kind}" if is_right else kind


@lean_kernel
def _find_runs(codes: np.ndarray, offsets: np.ndarray, runs: np.ndarray) -> int:
    """List the stretches of ASCII that are long enough for a code, and return their number."""
    n = 0
    for sequence in range(len(offsets) - 1):
        start, stop = offsets[sequence], offsets[sequence + 1]
        for i in range(start, stop + 1):
            if i == stop or codes[i] > 126:
                if i - start >= _SHORTEST:
                    runs[n, 0], runs[n, 1] = start, i
                    n += 1
                start = i + 1
    return n
