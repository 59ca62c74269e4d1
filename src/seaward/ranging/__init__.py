"""Learned ranging: models trained on measured or simulated windows."""
