"""What a trace comes to under a case's checks. Pure: whatever must run elsewhere is handed in."""
