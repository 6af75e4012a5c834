"""Splitting the difference between two versions of a file into parts that can be reverted."""
