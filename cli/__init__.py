"""The `jugurk` command: argument parsing and printing."""
