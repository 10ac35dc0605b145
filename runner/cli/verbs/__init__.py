"""The verbs, by subject. Each reads its arguments, calls `runner.api`, and prints."""
