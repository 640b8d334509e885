"""A transformer that runs and trains in the page."""
