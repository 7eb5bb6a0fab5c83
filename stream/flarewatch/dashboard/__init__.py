"""Pages: the HTML report, and the plots and rates on it."""
