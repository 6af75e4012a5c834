"""What runs in the user's interpreter: Python 3.9, the standard library and relative imports."""
