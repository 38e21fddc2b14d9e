"""Pose geometry that training and serving share. B is the batch, S its states and N their candidates."""
