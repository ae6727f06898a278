"""What the genes say of clusters: their markers, and whether something technical makes them."""
