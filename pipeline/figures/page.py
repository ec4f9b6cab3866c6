"""The choices of file and size, which the command line needs without loading matplotlib."""

from typing import Literal

FileFormat = Literal["pdf", "svg", "png"]
Width = Literal["single", "double"]
WIDTHS = {"single": 85 / 25.4, "double": 178 / 25.4}  # inches
