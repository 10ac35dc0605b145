"""The kinds of change, each beside the rule that calls for it. Nothing here reads or changes anything."""
