"""What keeps a change from grading itself: the base judges, and weakening needs acceptance."""
