import os

from hypothesis import settings

# Test processes run side by side, so a thread pool in each would only contend. Child
# processes inherit these too.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

# No deadline, because a test's first example may have to compile the kernels.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")
