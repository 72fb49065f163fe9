"""The figures that Matplotlib draws: the printed map, and the plots of the analyses."""
