"""Reading what a user passes: the matrix, the cells of a run, and differential-expression results."""
