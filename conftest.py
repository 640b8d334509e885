def pytest_collectstart(collector):
    """Have nbval compare printed text and computed prose, but not figures, tables or progress bars."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("application/vnd.plotly.v1+json", "text/html", "text/plain", "stderr")
