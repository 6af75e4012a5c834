"""People's labels for stored trials, and how well the judge agrees with them."""
