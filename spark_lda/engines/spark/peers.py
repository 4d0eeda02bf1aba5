"""Direct messages between the tasks of one stage, and from them to the driver, by Arrow Flight.

A listener binds one address, takes only calls that bear the run's token, and reads nothing but
Arrow tables. It does not encrypt.
"""

import contextlib
import hmac
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import pyarrow as pa
from pyarrow import flight

from spark_lda.errors import RunError

_HEADER = "spark-lda-token"
PEER_LOST = "a task stopped answering"


class _Gate(flight.ServerMiddlewareFactory):
    def __init__(self, token: str) -> None:
        super().__init__()
        self._token = token.encode()

    def start_call(self, info: Any, headers: dict[str, list[str]]) -> None:
        if not hmac.compare_digest(headers.get(_HEADER, [""])[0].encode(), self._token):
            raise flight.FlightUnauthenticatedError("not a call of this run")


class Listener(flight.FlightServerBase):
    """Hands each table that is put to it, with its label, to ``receive``."""

    def __init__(self, host: str, token: str, receive: Callable[[str, pa.Table], None]) -> None:
        self._receive = receive
        super().__init__(f"grpc://{host}:0", middleware={"gate": _Gate(token)})

    def do_put(self, context: Any, descriptor: Any, reader: Any, writer: Any) -> None:
        self._receive(descriptor.command.decode(), reader.read_all())

    def list_actions(self, context: Any) -> list[Any]:
        return []  # Serves as a sign of life.

    def close(self) -> None:
        # ``shutdown`` waits for open calls, and a frozen peer never ends its own.
        closing = threading.Thread(target=self.shutdown, daemon=True)
        closing.start()
        closing.join(5)


class Line:
    """Calls to one listener."""

    def __init__(self, address: str, token: str) -> None:
        self.address = address
        self._headers = [(_HEADER.encode(), token.encode())]
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 1000)]
        self._client = flight.connect(f"grpc://{address}", generic_options=options)

    def send(self, label: str, table: pa.Table, timeout: float) -> None:
        options = flight.FlightCallOptions(headers=self._headers, timeout=timeout)
        descriptor = flight.FlightDescriptor.for_command(label)
        writer, _ = self._client.do_put(descriptor, table.schema, options)
        with writer:
            writer.write_table(table)

    def answers(self, timeout: float) -> bool:
        try:
            self._client.list_actions(
                flight.FlightCallOptions(headers=self._headers, timeout=timeout)
            )
        except (flight.FlightError, pa.ArrowException):
            return False
        return True


class Peers:
    """One task's part in exchanges where every task sends a table to every task.

    A slow peer is waited for as long as it answers; one that is silent for ``patience`` seconds
    fails the exchange.
    """

    def __init__(self, rank: int, host: str, token: str, patience: float) -> None:
        self.rank, self._token, self._patience = rank, token, patience
        self.bytes_sent = 0
        self._lines: list[Line] = []
        self._inbox: dict[str, pa.Table] = {}
        self._arrival = threading.Condition()
        self._round = 0
        self._senders = ThreadPoolExecutor(8)
        self._listener = Listener(host, token, self._receive)
        self.address = f"{host}:{self._listener.port}"

    @property
    def size(self) -> int:
        return len(self._lines)

    def connect(self, addresses: Sequence[str]) -> None:
        self._lines = [Line(address, self._token) for address in addresses]

    def close(self) -> None:
        self._senders.shutdown(wait=False, cancel_futures=True)
        self._listener.close()

    def _receive(self, label: str, table: pa.Table) -> None:
        with self._arrival:
            self._inbox[label] = table
            self._arrival.notify_all()

    def swap(self, tables: Sequence[pa.Table]) -> list[pa.Table]:
        """Send ``tables[i]`` to task ``i``. Returns what each task sent to this one."""
        self._round += 1
        label = f"{self._round}/{self.rank}"
        self._receive(label, tables[self.rank])
        # Each task starts with its neighbour, so that they do not all call the same one at once.
        peers = [(self.rank + step) % self.size for step in range(1, self.size)]
        sends = {peer: self._send(peer, label, tables[peer]) for peer in peers}
        for peer, sending in sends.items():
            self._await(peer, lambda pause, s=sending: bool(wait([s], pause).done))  # type: ignore[misc]
            if error := sending.exception():
                raise RunError(f"{PEER_LOST} at {self._lines[peer].address}: {error}")
        return [self._take(peer) for peer in range(self.size)]

    def _send(self, peer: int, label: str, table: pa.Table) -> Future[None]:
        self.bytes_sent += table.nbytes
        # The deadline only frees the thread in the end; silence is noticed long before it.
        timeout = 2 * self._patience + table.nbytes / 2**17
        return self._senders.submit(self._lines[peer].send, label, table, timeout)

    def _take(self, peer: int) -> pa.Table:
        label = f"{self._round}/{peer}"

        def arrived(pause: float) -> bool:
            with self._arrival:
                return self._arrival.wait_for(lambda: label in self._inbox, pause)

        self._await(peer, arrived)
        return self._inbox.pop(label)

    def _await(self, peer: int, happened: Callable[[float], bool]) -> None:
        heard, pause = time.monotonic(), self._patience / 10
        while not happened(pause):
            if self._lines[peer].answers(2 * pause):
                heard = time.monotonic()
            elif time.monotonic() - heard > self._patience:
                raise RunError(f"{PEER_LOST} at {self._lines[peer].address}")


@contextlib.contextmanager
def joined(token: str, patience: float) -> Iterator[Peers]:
    """Connect this task to the others of its barrier stage."""
    from pyspark import BarrierTaskContext

    context = BarrierTaskContext.get()
    rank = context.partitionId()
    host = context.getTaskInfos()[rank].address.rpartition(":")[0]
    with contextlib.closing(Peers(rank, host, token, patience)) as peers:
        # Spark's own limit on this wait is a year.
        meeting = threading.Thread(
            target=lambda: peers.connect(context.allGather(peers.address)), daemon=True
        )
        meeting.start()
        meeting.join(5 * patience)  # The others may still be starting Python.
        if not peers.size:
            raise RunError(f"{PEER_LOST} before the tasks had met")
        try:
            yield peers
        except RunError:
            time.sleep(2)  # Spark reports only the first failure, and the lost task's says why.
            raise
