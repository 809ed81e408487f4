"""A local Anthropic Messages API that answers from a script and is as strict as the real one."""

from crosscheck.lab.messages.script import Call, CutShort, Failure, HttpError, Reply, Request, StreamError
from crosscheck.lab.messages.server import MessagesServer

__all__ = ["Call", "CutShort", "Failure", "HttpError", "MessagesServer", "Reply", "Request", "StreamError"]
