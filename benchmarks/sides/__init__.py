"""The sides of `speed.py`, and the work that they share."""
