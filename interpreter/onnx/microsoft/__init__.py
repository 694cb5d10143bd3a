"""The kernels for com.microsoft, a file for each family."""
