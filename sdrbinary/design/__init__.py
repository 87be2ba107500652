"""From a user's table to prepared data. Only this package knows pandas' types, formulas and labels."""

from sdrbinary.design.arguments import ModelMatrix, Table, read_arguments
from sdrbinary.design.build import Design, build_design

__all__ = ["Design", "ModelMatrix", "Table", "build_design", "read_arguments"]
