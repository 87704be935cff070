"""Generated training sentences with the thirty labels of the guideline."""
