"""Facts about particular libraries: cuDNN, Qt, OpenMP, and the instruction sets of a file."""
