"""Datasets, losses and the training loop. Serving imports nothing from here."""
