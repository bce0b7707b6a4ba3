"""Who is at the other end of the link, and so who gets which vehicle's messages."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from rotorwatch.companion.links import MAX_PEERS, MavlinkLink, Peer
from rotorwatch.logs.mavlink.packets import Packet, Splitter

_FORGOTTEN_S = 10.0
_NOISE_S = 2.5  # at a wrong baud rate, a heartbeat may come out as a single byte


@dataclass
class _Peer:
    splitter: Splitter = field(default_factory=Splitter)
    heard_s: float = 0.0
    noisy_since_s: float = math.inf
    vehicles: set[int] = field(default_factory=set)  # none at a ground station


class Peers:
    def __init__(self, link: MavlinkLink) -> None:
        self.link = link
        self.hears_only_noise = False
        self._far: dict[Peer, _Peer] = {}
        self._newest_s = 0.0

    def receive(self, now_s: float) -> Iterator[tuple[Peer, Packet]]:
        for peer, data in self.link.receive():
            if (far := self._far.get(peer)) is None:
                if len(self._far) >= MAX_PEERS:
                    del self._far[min(self._far, key=lambda each: self._far[each].heard_s)]
                far = self._far[peer] = _Peer()
            if packets := far.splitter.feed(data, whole=self.link.datagrams):
                far.heard_s = self._newest_s = now_s
            far.noisy_since_s = math.inf if packets else min(far.noisy_since_s, now_s)
            self.hears_only_noise = now_s - far.noisy_since_s > _NOISE_S
            for packet in packets:
                yield peer, packet

    def note_vehicle(self, peer: Peer, system: int) -> None:
        self._far[peer].vehicles.add(system)

    def send(self, data: bytes, system: int | None = None) -> None:
        """To where that vehicle is heard, and to every ground station."""
        if not self._far:
            self.link.send(data)
        for peer, far in self._far.items():
            wanted = system is None or system in far.vehicles or not far.vehicles
            if wanted and far.heard_s >= self._newest_s - _FORGOTTEN_S:
                self.link.send(data, peer)
