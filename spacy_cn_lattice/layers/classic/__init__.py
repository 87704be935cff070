"""The parts of the classic models. Those that compute in torch import without it."""
