"""One flight's fuel and climb, followed as its frames arrive."""
