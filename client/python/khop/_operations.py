"""A graph's walks and aggregation."""


class Operations:
    """A part of `Graph`."""
