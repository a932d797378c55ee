"""`python run_recbole_stchgat.py ARGS` is `stchgat train ARGS`."""

import sys

from recbole_stchgat.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
