"""Compiled calls that train and score a population, here or on Ray."""
