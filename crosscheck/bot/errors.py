"""Failures that are expected. Each message is written for a person: the cause, then the remedy."""


class Problem(Exception):
    """Something failed in a way that we can explain."""

    exit_status = 1


class BadConfig(Problem):
    """The command line, the config file or a secret is wrong."""

    exit_status = 2


class Refused(Problem):
    """The bot will not do this."""

    exit_status = 3
