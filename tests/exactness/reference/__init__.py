"""The model in NumPy and SciPy. It shares only settings and storage layouts with the core."""
