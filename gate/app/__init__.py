"""One short module per use case. Only here do the parts below meet."""
