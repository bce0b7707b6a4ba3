"""The MAVLink link that a pymavlink connection string names: serial, UDP or TCP.

pymavlink's own links block while they reconnect, print to standard output, and run a file if the
string names one. These never wait, and come back by themselves.
"""

import ipaddress
import select
import socket
import time
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any

import serial

from rotorwatch.board.ports import PORT_ERRORS, PortFollower, close_port, open_port, why_not_open
from rotorwatch.errors import RotorwatchError, cause_of

FORMS = "PORT[,BAUD], udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or tcpin:HOST:PORT"
DEFAULT_BAUD = 115200  # as in pymavlink
MAX_PEERS = 128
_MAX_READS = 2000  # in one call, so that a flood cannot keep the monitor from judging
_READ_BYTES = 65536
_BUFFER_BYTES = 4 * 1024 * 1024
_RETRY_S = 0.3
_SILENCE_S = 5.0  # a TCP connection stays open, and silent, when the other end loses power
_LOST = "the link is lost; reconnecting"

Peer = Hashable  # None is the one other end of a link that has only one
Arrivals = list[tuple[Peer, bytes]]


class MavlinkLink:
    problem: str | None = None  # why nothing arrives, where that is known
    baud: int | None = None
    device: str | None = None  # a serial port's own name, behind any symbolic link
    datagrams = False

    def receive(self) -> Arrivals:
        raise NotImplementedError

    def send(self, data: bytes, peer: Peer = None) -> None:
        """What does not fit at once is lost, as on a radio."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class _Serial(MavlinkLink):
    def __init__(self, name: str, baud: int) -> None:
        self.baud, self._follower, self._retry_s = baud, PortFollower(name), 0.0
        self.device = Path(name).resolve().name
        self._port = serial.Serial(None, baud, timeout=0, write_timeout=0, exclusive=True)
        self._port.port = name
        open_port(self._port)

    def receive(self) -> Arrivals:
        try:
            if not self._port.is_open:
                if time.monotonic() < self._retry_s or not (name := self._follower.current_name()):
                    return []
                self._port.port = name
                open_port(self._port)
                self.problem = None
            pieces = (self._port.read(_READ_BYTES) for _ in range(_MAX_READS))
            return [(None, data) for data in iter(lambda: next(pieces, b""), b"")]
        except PORT_ERRORS:
            self.problem, self._retry_s = _LOST, time.monotonic() + _RETRY_S
            self.close()
            return []

    def send(self, data: bytes, peer: Peer = None) -> None:
        with suppress(*PORT_ERRORS):
            self._port.write(data)

    def close(self) -> None:
        close_port(self._port)


class _Udp(MavlinkLink):
    datagrams = True

    def __init__(self, family: int, address: Any, *, listens: bool) -> None:
        self._socket, self._listens = _new_socket(family, socket.SOCK_DGRAM), listens
        # Connected, a socket hears nobody but the address that it was given.
        (self._socket.bind if listens else self._socket.connect)(address)

    def receive(self) -> Arrivals:
        arrivals: Arrivals = []
        with suppress(OSError):  # nothing more
            for _ in range(_MAX_READS):
                # Word that nobody took the last datagram comes ahead of those that still wait.
                with suppress(ConnectionError):
                    data, sender = self._socket.recvfrom(_READ_BYTES)
                    arrivals.append((sender if self._listens else None, data))
        return arrivals

    def send(self, data: bytes, peer: Any = None) -> None:
        with suppress(OSError):
            if not self._listens:
                self._socket.send(data)
            elif peer:
                self._socket.sendto(data, peer)

    def close(self) -> None:
        self._socket.close()


class _TcpClient(MavlinkLink):
    def __init__(self, family: int, address: Any) -> None:
        self._family, self._address = family, address
        self._socket: socket.socket | None = None
        self._next_try_s = 0.0

    def receive(self) -> Arrivals:
        now_s = time.monotonic()
        if now_s >= self._next_try_s:
            self.close()
            self._socket = _new_socket(self._family, socket.SOCK_STREAM)
            self._socket.connect_ex(self._address)
            self._next_try_s = now_s + _SILENCE_S
        if self._socket is None:
            return []
        # While it still connects, a read fails on Windows. Its refusal shows as an exception.
        is_ready = any(select.select([self._socket], [], [self._socket], 0))
        data = _read(self._socket) if is_ready else b""
        if data is None:
            self.close()
            self.problem, self._next_try_s = "nothing answers there; trying again", now_s + _RETRY_S
        elif data:
            self.problem, self._next_try_s = None, now_s + _SILENCE_S
        return [(None, data)] if data else []

    def send(self, data: bytes, peer: Peer = None) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.send(data)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None


class _TcpServer(MavlinkLink):
    def __init__(self, family: int, address: Any) -> None:
        self._server = socket.create_server(address, family=socket.AddressFamily(family))
        self._server.setblocking(False)
        self._clients: dict[Peer, socket.socket] = {}

    def receive(self) -> Arrivals:
        with suppress(OSError):
            client, peer = self._server.accept()
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._clients[peer] = client
            if len(self._clients) > MAX_PEERS:
                self._clients.pop(next(iter(self._clients))).close()
        arrivals: Arrivals = []
        for peer, client in list(self._clients.items()):
            if (data := _read(client)) is None:
                self._clients.pop(peer).close()
            elif data:
                arrivals.append((peer, data))
        return arrivals

    def send(self, data: bytes, peer: Peer = None) -> None:
        for address, client in self._clients.items():
            if peer in (None, address):
                with suppress(OSError):
                    client.send(data)

    def close(self) -> None:
        for each in (self._server, *self._clients.values()):
            each.close()


def _new_socket(family: int, kind: int) -> socket.socket:
    made = socket.socket(family, kind)
    made.setblocking(False)
    if kind == socket.SOCK_STREAM:
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    else:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
    return made


def _read(connection: socket.socket) -> bytes | None:
    """None once the connection has ended."""
    try:
        return connection.recv(_READ_BYTES) or None
    except BlockingIOError:
        return b""
    except OSError:
        return None


def open_link(connection: str, *, may_listen_publicly: bool = False) -> MavlinkLink:
    """Raises RotorwatchError if the string is wrong, or its port is not to be had now."""
    name = connection.strip()
    if name.startswith("/") or ":" not in name:
        return _open_serial(name)
    scheme, _, place = name.partition(":")
    scheme = scheme.lower()
    if scheme not in ("udp", "udpin", "udpout", "tcp", "tcpin"):
        scheme, place = "udpin", name  # pymavlink's HOST:PORT
    host, _, port = place.rpartition(":")
    stray_colon = ":" in host and not host.startswith("[")
    if stray_colon or not (port.isdecimal() and 0 < int(port) < 65536):
        raise RotorwatchError(f"{connection}: is not of the form {FORMS}")
    listens = scheme in ("udp", "udpin", "tcpin")
    try:
        found = socket.getaddrinfo(host.strip("[]") or "127.0.0.1", int(port))
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if listens and not (may_listen_publicly or ipaddress.ip_address(address[0]).is_loopback):
            raise RotorwatchError(
                f"{connection}: other computers could reach this address, and MAVLink has no "
                "password; use 127.0.0.1, or add --listen-publicly"
            )
        if scheme.startswith("udp"):
            return _Udp(family, address, listens=listens)
        return (_TcpServer if listens else _TcpClient)(family, address)
    except (OSError, UnicodeError) as error:
        raise RotorwatchError(f"{connection}: {cause_of(error)}") from error


def _open_serial(connection: str) -> MavlinkLink:
    name, comma, baud = (part.strip() for part in connection.partition(","))
    if not name or (comma and not (baud.isdecimal() and 300 <= int(baud) <= 12_000_000)):
        raise RotorwatchError(f"{connection}: is not of the form {FORMS}")
    if Path(name).is_file():
        raise RotorwatchError(f"{name}: is a file, not a link; `rotorwatch check` judges a log")
    try:
        return _Serial(name, int(baud or DEFAULT_BAUD))
    except PORT_ERRORS as error:
        raise RotorwatchError(f"{name}: {why_not_open(error)}") from error
