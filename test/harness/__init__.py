"""A throwaway Slurm cluster in a QEMU guest, for the tests, the benchmark and the demo."""
