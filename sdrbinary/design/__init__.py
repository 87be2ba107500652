"""From a user's table to prepared data. Only this package knows pandas' types, formulas and labels."""

from sdrbinary.design.arguments import ModelMatrix, read_arguments
from sdrbinary.design.build import build_design
from sdrbinary.design.prepared import Design
from sdrbinary.design.table import Table

__all__ = ["Design", "ModelMatrix", "Table", "build_design", "read_arguments"]
