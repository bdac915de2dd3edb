"""A fake Pyroscope and Parca server on loopback, written from their API references."""

import base64
import json
import re
import ssl
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass(frozen=True)
class ReceivedProfile:
    labels: dict[str, str]
    headers: Message
    pprof: bytes


def parse_pyroscope(query: str, body: bytes) -> tuple[dict[str, str], bytes]:
    fields = {name: value for name, (value,) in parse_qs(query).items()}
    assert fields["format"] == "pprof" and 0 < int(fields["from"]) <= int(fields["until"])
    name = re.fullmatch(r"([^{]+)\{(.*)\}", fields["name"])
    assert name
    return {"service_name": name[1], **dict(pair.split("=") for pair in name[2].split(","))}, body


def parse_parca(body: bytes) -> tuple[dict[str, str], bytes]:
    (series,) = json.loads(body)["series"]
    labels = {pair["name"]: pair["value"] for pair in series["labels"]["labels"]}
    assert "__name__" in labels and len(labels) == len(series["labels"]["labels"])
    (sample,) = series["samples"]
    return labels, base64.b64decode(sample["raw_profile"], validate=True)


class IngestRequestHandler(BaseHTTPRequestHandler):
    server: "FakeIngestServer"

    def do_POST(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"]))
        self.server.request_times_s.append(time.monotonic())
        self.server.responses_enabled.wait()
        status = self.server.status
        if url.path not in ("/ingest", "/api/profiles/writeraw"):
            status = 404
        elif status == 200:
            labels, pprof = (parse_pyroscope(url.query, body) if url.path == "/ingest"
                             else parse_parca(body))
            self.server.received_profiles.append(ReceivedProfile(labels, self.headers, pprof))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *args: object) -> None:
        pass


class FakeIngestServer(ThreadingHTTPServer):
    """Responds with `status`. Requests block while `responses_enabled` is clear."""

    def __init__(self, tls_context: ssl.SSLContext | None = None, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), IngestRequestHandler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls_context else 'http'}://127.0.0.1:{self.server_port}"
        self.status = 200
        self.request_times_s: list[float] = []  # on arrival, before any response
        self.received_profiles: list[ReceivedProfile] = []
        self.responses_enabled = threading.Event()
        self.responses_enabled.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self) -> None:
        self.responses_enabled.set()
        self.shutdown()
        super().server_close()
