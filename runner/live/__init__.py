"""What real traffic teaches: the reply log, its sums for each user, the verdicts, and data for training."""
