"""How the model proxy reads and edits the requests and answers of each model API."""
