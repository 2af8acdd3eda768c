"""The generation loop, and stages on top of each other."""
