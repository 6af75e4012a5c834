"""The plain data that every part hands to the next, and the few protocols between them."""
