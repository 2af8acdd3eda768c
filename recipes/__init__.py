"""The shipped recipes, installed as the package `neuroevo_recipes`."""
