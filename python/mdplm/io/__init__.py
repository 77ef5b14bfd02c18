"""The saved-model file."""
