"""Where a run works: devices, threads, ranks and workers."""
