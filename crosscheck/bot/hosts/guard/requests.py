"""A curl command as a request to a configured service, and the answer as curl would print it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from crosscheck.bot.errors import Refused
from crosscheck.bot.hosts.guard.arguments import Arguments
from crosscheck.bot.hosts.guard.parse import Command

_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", "::1", "::")
_VARIABLE = re.compile(r"%\{(\w*)\}")
_VARIABLES = ("http_code", "response_code", "time_total", "size_download")


@dataclass(frozen=True)
class Request:
    service: str
    route: str
    seconds: float | None
    fails: bool
    """Whether an HTTP error is a failure."""
    shows_status: bool
    shows_body: bool
    write_out: str
    shows_errors: bool

    def printed(self, code: int | None, body: str, seconds: float) -> str:
        values = (f"{code or 0:03}", f"{code or 0:03}", f"{seconds:.6f}", str(len(body.encode())))
        template = self.write_out.replace(r"\n", "\n").replace(r"\t", "\t")
        status = f"HTTP/1.1 {code}\n\n" if code and self.shows_status else ""
        written = _VARIABLE.sub(lambda variable: values[_VARIABLES.index(variable[1])], template)
        return status + (body if self.shows_body else "") + written


def as_request(arguments: Arguments, command: Command, urls: Mapping[str, str], routes: tuple[str, ...]) -> Request:
    values = {option.names[-1]: option.value or "" for option in arguments.options}

    def value(short: str, long: str) -> str:
        return values.get(short) or values.get(long, "")

    def given(names: str) -> bool:
        return not arguments.given.isdisjoint(names.split())

    methods = {option.value for option in arguments.options if option.names[-1] in ("-X", "--request")}
    if methods - {"GET"} or command.joiner == "|" or command.inputs:
        raise Refused("`curl` only sends a GET in a read, and takes no input. Send a body with the `check` tool.")
    write_out = value("-w", "--write-out")
    if write_out.startswith("@") or not set(_VARIABLE.findall(write_out)).issubset(_VARIABLES):
        raise Refused(f"`curl -w` can print only text and these: {', '.join(_VARIABLES)}.")
    heard = not any(output.startswith(">") for output in command.outputs)
    kept = heard and value("-o", "--output") != "/dev/null"
    return Request(
        *_locate(arguments.leading[0].text, urls, routes),
        seconds=float(value("-m", "--max-time") or 0) or None,
        fails=given("-f --fail --fail-with-body"),
        shows_status=kept and given("-i -I -v --include --head --verbose"),
        shows_body=kept and not given("-I --head"),
        write_out=write_out if heard else "",
        shows_errors=not any(output.endswith(("2>/dev/null", "null 2>&1")) for output in command.outputs),
    )


def _locate(url: str, urls: Mapping[str, str], routes: tuple[str, ...]) -> tuple[str, str]:
    wanted = _spelled_out(url)
    for service, base in urls.items():
        if wanted.startswith(f"{(root := _spelled_out(base))}/") or wanted == root:
            if (route := wanted.removeprefix(root)) in routes:
                return service, route
            raise Refused(
                f"`{route or '/'}` is not known to be harmless, and on some engines a GET can act. "
                f"Use one of {' '.join(routes)}, or the `check` tool for a completion."
            )
    known = ", ".join(f"{base} ({service})" for service, base in urls.items()) or "none has a `url`"
    raise Refused(f"`curl` and the `check` tool reach only the configured services of this host: {known}.")


def _spelled_out(url: str) -> str:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return ""
    host = "localhost" if parts.hostname in _LOOPBACK else parts.hostname
    return f"{parts.scheme}://{host}:{port}{parts.path}{parts.query and '?'}{parts.query}"
