"""Invented names of people, from grammar/people.txt."""

from random import Random

from .filling import fill


def make_person(rng: Random) -> str:
    return fill("{person}", rng).text
