"""Lines of JSON over a connection to the Node process."""

import json
import os
import socket
from typing import Any


class Channel:
    def __init__(self, address: str, ticket: str, role: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        # A socket's address holds about 100 bytes, which a deep work folder exceeds.
        os.chdir(os.path.dirname(address))
        self.socket.connect(os.path.basename(address))
        self.send({"ticket": ticket, "role": role})
        # Node answers once it has read the greeting, so that nothing else arrives along with it.
        if not self.socket.recv(1):
            raise ConnectionError("the ticket was refused")

    def send(self, message: dict[str, Any]) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Any:
        """The next message, or None once Node has hung up."""
        with self.socket.makefile("rb") as stream:
            line = stream.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def close(self) -> None:
        self.socket.close()
