"""The command line, as `python -m hdrbench`."""

from hdrbench.cli.app import main

if __name__ == "__main__":
    main()
