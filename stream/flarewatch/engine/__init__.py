"""What every feature builds on: the monitor interfaces, revisions, keyed state and views."""
