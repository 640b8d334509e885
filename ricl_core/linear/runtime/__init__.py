"""Devices, memory and progress bars, which belong neither to the mathematics nor to an engine."""
