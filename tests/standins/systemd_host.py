"""A throwaway host with real systemd, journald and OpenSSH, in a systemd-nspawn container."""

import fcntl
import hashlib
import os
import platform
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

import asyncssh
import pytest

CACHE = Path("/var/cache/crosscheck-tests")
CGROUPS = Path("/sys/fs/cgroup")
PACKAGES = "curl,dbus,fish,gawk,git,iproute2,jq,mawk,openssh-server,procps,python3,sudo,systemd,systemd-sysv,zsh"
PACKAGE_OF = {
    "mmdebstrap": "mmdebstrap",
    "systemd-nspawn": "systemd-container",
    "ip": "iproute2",
    "pgrep": "procps",
    "nsenter": "util-linux",
    "setpriv": "util-linux",
    "unshare": "util-linux",
}
HOST_ENVIRONMENT = ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8"]
LOGIN_NOISE = "Welcome to gpu1. Please book GPUs before you use them."

# A link-local address means something only together with its link, so it cannot clash with a real network.
HOST_ADDRESS = "fe80::2"
CLIENT_ADDRESS = "fe80::1"

# Whichever test boots a host first also builds the root file system.
allow_build_time = pytest.mark.timeout(900)


class SystemdHost:
    """A running host. `ssh_config` calls it gpu1; the methods reach it without SSH."""

    def __init__(self, init_pid, ssh_config):
        self._init_pid = init_pid
        self.ssh_config = ssh_config

    def run(self, script):
        """Run a script as root and return its stdout. The first command that fails raises."""
        return self._sh(script).decode(errors="replace")

    def put(self, local, remote):
        """Copy a file or a folder to `remote` itself. Files keep their modes and belong to root."""
        if local.is_dir():
            archive = _call("tar", "-c", "-C", local, ".")
            folder = shlex.quote(remote)
            self._sh(f"mkdir -p {folder}; tar -x --no-same-owner --no-overwrite-dir -C {folder}", archive)
        else:
            self._store(remote, local.read_bytes())
            self._sh(f"chmod {local.stat().st_mode & 0o777:o} {shlex.quote(remote)}")

    def write(self, remote, text):
        self._store(remote, text.encode())

    def read(self, remote):
        return self._sh(f"cat {shlex.quote(remote)}")

    def _store(self, remote, content):
        folder = str(PurePosixPath(remote).parent)
        self._sh(f"mkdir -p {shlex.quote(folder)}; cat > {shlex.quote(remote)}", content)

    def _sh(self, script, stdin=b""):
        enter = ["nsenter", f"--target={self._init_pid}", "--all", "--root", "--wd"]
        return _call(*enter, "/usr/bin/env", "-i", *HOST_ENVIRONMENT, "sh", "-ec", script, stdin=stdin)


@pytest.fixture
def systemd_host(tmp_path_factory):
    if reason := why_unavailable():
        if os.environ.get("CROSSCHECK_REQUIRE_SYSTEMD") == "1":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    with boot(tmp_path_factory.mktemp("systemd-host")) as host:
        yield host


def why_unavailable():
    if sys.platform != "linux":
        return "a systemd host needs Linux"
    if os.geteuid() != 0:
        return "a systemd host needs root"
    for program, package in PACKAGE_OF.items():
        if not shutil.which(program):
            return f"a systemd host needs {program}, from the Debian package {package}"
    if not _apt_sources():
        return "a systemd host needs apt sources to be built from"
    ipv6_off = Path("/proc/sys/net/ipv6/conf/default/disable_ipv6")
    if not ipv6_off.exists() or ipv6_off.read_text().strip() == "1":
        return "a systemd host needs link-local IPv6, which is switched off"
    return None


@contextmanager
def boot(folder):
    """Boot a clean host, keeping its keys and its log in `folder`."""
    root = _root_file_system()
    name = f"xcheck{secrets.token_hex(4)}"  # also names the link, so 15 characters at most
    with ExitStack() as stack:
        cgroups = [stack.enter_context(_cgroup(hierarchy / name)) for hierarchy in _hierarchies()]
        init_pid = stack.enter_context(_container(name, root, cgroups, folder / "nspawn.log"))
        host = SystemdHost(init_pid, folder / "ssh_config")
        _wait_for("systemd to finish booting", lambda: _has_booted(host))
        stack.enter_context(_link(name, init_pid, host))
        _set_up_login(host, name, folder)
        _wait_for("sshd to answer", lambda: _ssh_answers(name))
        yield host


def _apt_sources():
    distribution = platform.freedesktop_os_release()["ID"]
    candidates = [Path(f"/etc/apt/sources.list.d/{distribution}.sources"), Path("/etc/apt/sources.list")]
    return next((path for path in candidates if path.exists()), None)


def _root_file_system():
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    root = CACHE / f"{suite}-{hashlib.sha256(PACKAGES.encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            partial = root.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            _build(suite, partial)
            partial.rename(root)
    return root


def _build(suite, root):
    # In namespaces of its own, an interrupted build leaves no process running and no /dev mounted.
    contained = ["unshare", "--mount-proc", "--pid", "--kill-child"]
    options = ["--variant=essential", f"--include={PACKAGES}"]
    _call(*contained, "mmdebstrap", *options, suite, root, _apt_sources())
    _call("chroot", root, "update-alternatives", "--set", "awk", "/usr/bin/mawk")  # as on a stock Debian or Ubuntu
    (root / "etc/hostname").write_text("gpu1\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n127.0.1.1 gpu1\n")
    (root / "etc/resolv.conf").unlink(missing_ok=True)
    # An empty file gives each boot its own ID without the first-boot presets, which enable every unit.
    (root / "etc/machine-id").write_text("")


def _hierarchies():
    if (CGROUPS / "cgroup.controllers").exists():
        return [CGROUPS]
    return [path for path in (CGROUPS / "systemd", CGROUPS / "unified") if path.exists()]


@contextmanager
def _cgroup(path):
    path.mkdir()
    try:
        yield path
    finally:
        _wait_for(f"{path} to empty", lambda: _remove_cgroup(path))


def _remove_cgroup(path):
    for group, _, _ in os.walk(path, topdown=False):
        with suppress(OSError):  # busy until the last process is gone
            _kill(Path(group, "cgroup.procs").read_text().split())
            Path(group).rmdir()
    return not path.exists()


@contextmanager
def _container(name, root, cgroups, log):
    # Without cgroups of its own, the container's systemd would take over those of the test run.
    join = "".join(f"echo $$ > {cgroup}/cgroup.procs; " for cgroup in cgroups)
    command = [
        *("sh", "-ec", join + 'exec "$@"', "sh"),
        *("setpriv", "--pdeathsig=TERM"),  # shuts the host down even if pytest is killed
        *("systemd-nspawn", f"--directory={root}", f"--machine={name}", "--register=no", "--keep-unit"),
        *("--volatile=overlay", "--private-network", "--resolv-conf=off", "--link-journal=no"),
        *("--console=passive", "--boot"),
        "systemd.mask=systemd-sysctl.service",  # the kernel is shared
    ]
    with log.open("wb") as output:
        nspawn = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield _wait_for("systemd to start", lambda: _init_pid(nspawn, log))
    finally:
        _stop(nspawn)


def _init_pid(nspawn, log):
    if nspawn.poll() is not None:
        raise RuntimeError(f"systemd-nspawn exited with {nspawn.returncode}:\n{log.read_text()}")
    return next(iter(_systemd_under(nspawn)), None)


def _stop(nspawn):
    # A shutdown would wait for hung units. Killing PID 1 ends them all, and nspawn still tidies up.
    # It takes a loop, because nspawn may not have started PID 1 yet.
    deadline = time.monotonic() + 10
    while nspawn.poll() is None and time.monotonic() < deadline:
        _kill(_systemd_under(nspawn))
        time.sleep(0.05)
    nspawn.kill()
    nspawn.wait()


def _has_booted(host):
    return host.run("systemctl is-system-running || true").strip() in ("running", "degraded")


@contextmanager
def _link(name, init_pid, host):
    _call("ip", "link", "add", name, "type", "veth", "peer", "name", "eth0", "netns", init_pid)
    try:
        _call("sh", "-ec", _bring_up(name, CLIENT_ADDRESS))
        host.run(_bring_up("eth0", HOST_ADDRESS))
        yield
    finally:
        # The link is gone already if the test powered the host off.
        subprocess.run(["ip", "link", "delete", name], capture_output=True)


def _bring_up(link, address):
    return f"""
        ip link set {link} addrgenmode none
        ip address add {address}/64 dev {link} nodad
        ip link set {link} up
    """


def _set_up_login(host, link, folder):
    key = asyncssh.generate_private_key("ssh-ed25519")
    identity = folder / "id_ed25519"
    identity.touch(mode=0o600)
    key.write_private_key(identity)
    host.write("/root/.ssh/authorized_keys", key.export_public_key().decode())
    host.write("/root/.zshenv", f"echo {shlex.quote(LOGIN_NOISE)}\n")
    host.run("usermod --shell /usr/bin/zsh root")

    known_hosts = folder / "known_hosts"
    known_hosts.write_bytes(f"{HOST_ADDRESS}%{link} ".encode() + host.read("/etc/ssh/ssh_host_ed25519_key.pub"))
    host.ssh_config.write_text(
        "Host gpu1\n"
        f"    HostName {HOST_ADDRESS}%%{link}\n"
        "    User root\n"
        f'    IdentityFile "{identity}"\n'
        "    IdentitiesOnly yes\n"
        "    IdentityAgent none\n"
        f'    UserKnownHostsFile "{known_hosts}"\n'
    )


def _ssh_answers(link):
    with suppress(OSError), socket.create_connection((f"{HOST_ADDRESS}%{link}", 22), timeout=1) as client:
        return client.recv(4) == b"SSH-"
    return False


def _systemd_under(nspawn):
    command = ["pgrep", f"--parent={nspawn.pid}", "--exact", "systemd"]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def _kill(pids):
    # A cgroup lists a process of another PID namespace as 0, which to kill() means our own group.
    for pid in filter(None, map(int, pids)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def _wait_for(what, probe, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return result


def _call(*command, stdin=b""):
    done = subprocess.run(command, input=stdin, capture_output=True)
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise RuntimeError(f"{shlex.join(map(str, command))} exited with {done.returncode}:\n{output}")
    return done.stdout
