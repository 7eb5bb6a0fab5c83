"""What every feature builds on: the monitor interfaces, the publisher, keyed state and views."""
