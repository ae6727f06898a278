"""What `tl.robustness` reads: its arguments, cells and matrix."""
