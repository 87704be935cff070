"""Learning from records: the step, its noise, calibration, the batcher and the schedule."""
