"""What people said of stored trials, and how far the judge agrees with them."""
