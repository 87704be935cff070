"""Resident IDs and bank cards, most of which pass their check."""

from random import Random

_SHARE_VALID = 0.7


def finish_resident_id(digits: str, rng: Random) -> str:
    """Add the 18th character, by ISO 7064 MOD 11-2."""
    total = sum(int(digit) << place for place, digit in enumerate(reversed(digits), 1))
    return digits + "10X98765432"[total % 11 if rng.random() < _SHARE_VALID else rng.randrange(11)]


def make_card(prefix: str, length: int, rng: Random) -> str:
    """Fill an issuer's prefix with random digits, and add Luhn's check digit."""
    digits = prefix + "".join(rng.choices("00123456789", k=length - len(prefix) - 1))
    backwards = [int(digit) for digit in reversed(digits)]
    total = sum(sum(divmod(2 * digit, 10)) for digit in backwards[::2]) + sum(backwards[1::2])
    return digits + str(-total % 10 if rng.random() < _SHARE_VALID else rng.randrange(10))
