"""Whether a test set is large enough for its score to mean much."""

from .evaluation import Evaluation

# Below these the interval itself is not to be trusted: a few texts, all right, give it no width.
MIN_TEXTS, MIN_ENTITIES = 30, 100
MAX_WIDTH = 0.1


def doubt_size(result: Evaluation) -> str | None:
    """Say why the data is too small to trust, if it is."""
    n_texts, n_gold = len(result.records), result.micro.gold
    low, high = result.intervals["f"] if result.intervals else (0.0, 1.0)
    is_few = n_texts < MIN_TEXTS or n_gold < MIN_ENTITIES
    if not is_few and high - low <= MAX_WIDTH:
        return None
    doubt = f"the true F1 may be anywhere from {100 * low:.0f} to {100 * high:.0f}"
    if high - low <= MAX_WIDTH or not result.intervals:
        doubt = "other texts may give a very different F1"
    return (
        f"The data is too small to trust (texts: {n_texts:,}, entities: {n_gold:,}): {doubt}. "
        "Label more, or cross-validate with a project's `curve` workflow, which scores every "
        "labelled text."
    )
