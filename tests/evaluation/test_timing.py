from itertools import chain, repeat

import pytest
import spacy

from spacy_cn_lattice.evaluation import timing


@pytest.mark.parametrize(
    ("wall", "cpu"),
    [
        (repeat(9.0), repeat(0.25)),  # a busy machine
        (repeat(0.25), repeat(1.0)),  # four threads
        (chain([1.0], repeat(0.25)), chain([1.0], repeat(0.25))),  # one slow pass
    ],
)
def test_the_speed_is_that_of_a_quiet_machine(wall, cpu, monkeypatch):
    for name, times in (("perf_counter", wall), ("process_time", cpu)):
        monkeypatch.setattr(timing, name, chain.from_iterable((0, t) for t in times).__next__)
    assert timing.run_timed(spacy.blank("zh"), ["梨" * 50] * 2) == ([[], []], 400)
