"""The built-in algorithms, one file each."""

BUILT_IN = {"ppo": "ppo:PPO", "nfsp": "nfsp:NFSP", "rnad": "rnad:RNaD"}
"""Each one's `module:Class` within this package."""
