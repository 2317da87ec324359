"""Two hosts with a router between them, each in a network namespace that is made here and removed here."""

import ctypes
import errno
import select
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from pathlib import Path
from uuid import uuid4

_CLONE_NEWNET = 0x40000000
_LINKS = {"left": ("192.0.2.", "2001:db8:f1::"), "right": ("198.51.100.", "2001:db8:f2::")}
PATIENCE = 0.7
"""Seconds after which a packet counts as dropped."""


@contextmanager
def open_lab():
    with ExitStack() as stack:
        yield Lab(stack)


class Lab:
    def __init__(self, stack):
        self._stack, self._prefix, self._sides, self._servers = stack, f"eni-{uuid4().hex[:8]}-", {}, {}
        for node in ("router", *_LINKS):
            subprocess.run(["ip", "netns", "add", self._prefix + node], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", self._prefix + node], check=True)
            self._set(node, "ipv6/conf/default/accept_dad", 0)
            self._ip(node, "link set lo up")
        self._set("router", "ipv4/ip_forward", 1)
        self._set("router", "ipv6/conf/all/forwarding", 1)
        for side, (v4, v6) in _LINKS.items():
            self._ip("router", f"link add name {side} type veth peer name wire netns {self._prefix}{side}")
            for node, device, host in (("router", side, 1), (side, "wire", 2)):
                addresses = (f"address add {text} dev {device}" for text in (f"{v4}{host}/24", f"{v6}{host}/64"))
                self._ip(node, *addresses, f"link set {device} up")
                self._sides |= {ip_address(f"{v4}{host}"): node, ip_address(f"{v6}{host}"): node}
            self._ip(side, f"route add default via {v4}1", f"route add ::/0 via {v6}1")
        # A new link takes up to a second to carry IPv6.
        deadline = time.monotonic() + 20
        for node, links in (("router", 2), ("left", 1), ("right", 1)):
            while self.run(node, "ip", "-6", "address", "show", "scope", "link", "-tentative").count("fe80") < links:
                assert time.monotonic() < deadline
                time.sleep(0.05)
        assert any(self.passes([("2001:db8:f1::2", "2001:db8:f2::2", 17, 9)]) == [True] for _ in range(20))

    def run(self, node, *command, text=None):
        command = ["ip", "netns", "exec", self._prefix + node, *command]
        result = subprocess.run(command, input=text, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[:3000]
        return result.stdout

    def _ip(self, node, *lines):
        self.run(node, "ip", "-batch", "-", text="\n".join(lines))

    def _set(self, node, key, value):
        self.run(node, "tee", f"/proc/sys/net/{key}", text=str(value))

    def load(self, ruleset, node="router"):
        # The time zone of whoever loads the file must not matter.
        self.run(node, "env", "TZ=Asia/Tokyo", "nft", "-f", "-", text=ruleset)

    def place(self, side, *addresses):
        addresses = [ip_address(address) for address in addresses]
        self._sides |= dict.fromkeys(addresses, side)
        self._ip(side, *(f"address add {address} dev lo" for address in addresses))
        self._ip("router", *(f"route add {one} via {_LINKS[side][one.version == 6]}2" for one in addresses))

    def socket(self, address, kind, port=0, protocol=0):
        address = ip_address(address)

        def make():
            # A socket stays in the namespace that it was made in, and the thread that went there ends.
            with Path(f"/run/netns/{self._prefix}{self._sides[address]}").open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0
            return socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6, kind, protocol)

        with ThreadPoolExecutor(1) as thread:
            made = self._stack.enter_context(thread.submit(make).result())
        made.setsockopt(socket.SOL_IP, 15, 1)  # IP_FREEBIND: a new IPv6 address is tentative for a moment.
        made.bind((str(address), port))
        made.settimeout(PATIENCE)
        return made

    def server(self, address, kind, port):
        if (key := (ip_address(address), kind, port)) not in self._servers:
            self._servers[key] = self.socket(address, kind, port)
            if kind == socket.SOCK_STREAM:
                self._servers[key].listen(128)
        return self._servers[key]

    def connect(self, source, destination, port):
        server, client = self.server(destination, socket.SOCK_STREAM, port), self.socket(source, socket.SOCK_STREAM)
        client.connect((destination, port))
        accepted = self._stack.enter_context(server.accept()[0])
        accepted.settimeout(PATIENCE)
        return client, accepted

    def passes(self, flows):
        """For each (source, destination, protocol, port), whether a request went out and its reply came back."""
        clients = [self._start(*flow) for flow in flows]
        echoes = {one.fileno(): one for (_, kind, _), one in self._servers.items() if kind == socket.SOCK_DGRAM}
        waiting, passed, poll = {one.fileno(): one for one in clients}, set(), select.poll()
        for number, one in (echoes | waiting).items():
            poll.register(number, select.POLLOUT if one.type == socket.SOCK_STREAM else select.POLLIN)
        while waiting and (ready := poll.poll(PATIENCE * 1000)):
            for number, _ in ready:
                if number in echoes:
                    echoes[number].sendto(*echoes[number].recvfrom(99))
                    continue
                poll.unregister(number)
                if waiting.pop(number).getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0:
                    passed.add(number)
        answers = [one.fileno() in passed for one in clients]
        for one in clients:
            one.close()
        return answers

    def _start(self, source, destination, protocol, port):
        if port is None:
            self._set(self._sides[ip_address(source)], "ipv4/ping_group_range", "0 2147483647")
            client = self.socket(source, socket.SOCK_DGRAM, protocol=protocol)
            client.sendto(bytes([8 if protocol == 1 else 128]) + bytes(7), (str(destination), 0))
            return client
        kind = socket.SOCK_STREAM if protocol == 6 else socket.SOCK_DGRAM
        self.server(destination, kind, port)
        client = self.socket(source, kind)
        client.setblocking(False)
        assert client.connect_ex((str(destination), port)) in (0, errno.EINPROGRESS)
        if kind == socket.SOCK_DGRAM:
            client.send(b"?")
        return client

    def flood(self, sender, receiver, count):
        """How many of a quick run of 1,000-byte packets arrive."""
        arrived = 0
        for _ in range(count):
            sender.sendto(bytes(1000 - (28 if sender.family == socket.AF_INET else 48)), receiver.getsockname())
            arrived += _drain(receiver)
        time.sleep(0.02)
        return arrived + _drain(receiver)


def _drain(receiver):
    count = 0
    while select.select([receiver], [], [], 0)[0]:
        count += bool(receiver.recv(2000))
    return count
