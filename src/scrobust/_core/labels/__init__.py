"""The label rule: finding clusters and the evidence for their borders. See `docs/labels.md`."""
