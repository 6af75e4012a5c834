"""Code for the user's interpreter. It may use only Python 3.9's library and relative imports."""
