"""Experiments as jobs: their parameters, the sweep that runs them, and the records that they leave."""
