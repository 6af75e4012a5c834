"""The kinds of check. Each module here defines one or more `CheckKind`s at its top level.

Every module is imported when the first check is validated, so import slow libraries inside the
functions that use them.
"""
