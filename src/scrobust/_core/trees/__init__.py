"""Building, laying out and cutting dendrograms."""
