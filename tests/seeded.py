"""Hypothesis's settings. They are apart from `support`, which the GPU tests import on machines without it."""

from hypothesis import settings

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)
