"""The label rule: finding types, states and lineages. See `docs/labels.md`."""
