"""`python -m jugurk.cli`, which is how `torchrun` starts the command."""

from .main import main

if __name__ == "__main__":
    raise SystemExit(main())
