"""The monitors run on files, with no servers."""
