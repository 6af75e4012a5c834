"""What people read: the comment, the HTML report, the terminal. Pure functions of a run."""
