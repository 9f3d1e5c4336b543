"""An OAuth client's own site: a stand-in on the loopback that serves its metadata document over HTTPS."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sidecar.access.oauth.fetch import PublicFetcher
from tests.model.proxy import write_certificate
from tests.support.oauth import CALLBACK

HOST = "app.example"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.requests.append(self.headers)
        site.is_answering.wait()
        with suppress(OSError):
            self.send_response_only(site.status)
            for name, value in site.headers.items():
                self.send_header(name, value)
            self.end_headers()
            document = {"client_id": site.origin + self.path, "client_name": "App", "redirect_uris": [CALLBACK]}
            self.wfile.write(site.body or json.dumps(document | site.changes).encode())


class ClientSite(ThreadingHTTPServer):
    """Each path has a sound document, with `changes`; or else `body` is the answer."""

    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), _Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.trust = ssl.create_default_context(cafile=certificate)
        self.origin = f"https://{HOST}:{self.server_port}"
        self.url = f"{self.origin}/oauth/Client.json"
        self.status, self.headers, self.changes, self.body = 200, {}, {}, None
        self.requests, self.lookups = [], []
        self.is_answering = threading.Event()
        self.is_answering.set()

    def resolve(self, host):
        self.lookups.append(host)
        return ["127.0.0.1"]

    def fetcher(self, **options):
        """It takes every name for this site, and can connect nowhere else."""
        usual = {"resolve": self.resolve, "is_allowed": "127.0.0.1".__eq__, "trust": self.trust}
        return PublicFetcher(**(usual | options))


@contextmanager
def client_site(folder):
    with ClientSite(write_certificate(folder / "site.pem", HOST)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.is_answering.set()
            site.shutdown()
