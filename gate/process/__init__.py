"""Child processes for users' code, with clean environments and deadlines, and no orphans."""
