"""The HTML reports, and the plots that they share with the dashboard."""
