import sys

from syllog.cli import main

if __name__ == "__main__":
    sys.exit(main())
