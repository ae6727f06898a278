"""The layout of results in AnnData: key names, writing, and reading back."""
