"""What a pull request costs in model calls."""
