"""The layout of stored results, and matching them to the present cells."""
