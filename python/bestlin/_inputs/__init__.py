"""X, y and the options as users give them, to what the core reads."""
