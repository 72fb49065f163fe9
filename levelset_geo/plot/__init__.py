"""Maps and plots of ranges: on paper with Matplotlib, and as a page that works offline."""
