"""The benchmark runner behind scripts/bench. Start reading at parts.py, which lists what is measured."""
