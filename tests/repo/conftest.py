from tests.support.hosted import github, runner  # noqa: F401
