"""The former home of `map_numbered`."""

from sdrbinary.core.parallel import map_numbered

__all__ = ["map_numbered"]
