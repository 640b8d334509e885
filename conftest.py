import os

# Each test worker has a core to itself, so more threads in torch or BLAS would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collectstart(collector):
    """Have nbval compare printed text, computed prose and tables, but not figures or progress bars."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("application/vnd.plotly.v1+json", "text/html", "text/plain", "stderr")
