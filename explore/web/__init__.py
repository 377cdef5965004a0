"""The table in a browser: `jugurk serve`."""
