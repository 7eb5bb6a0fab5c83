"""The entry point of `python -m flarewatch`."""

from flarewatch.cli import main

if __name__ == "__main__":
    main()
