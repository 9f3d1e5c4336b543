"""A small reverse proxy with a certificate of its own, which takes turns among fake back ends."""

import datetime
import http.client
import ipaddress
import itertools
import ssl
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PREFIX = "/team/ollama"
TOKEN = "open-sesame-123"


def write_certificate(file, address="127.0.0.1", days=1):
    """Self-signed, with its key in the same file."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Test")
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, end - datetime.timedelta(5), end)
    is_a_name = address[0].isalpha()
    subject = x509.DNSName(address) if is_a_name else x509.IPAddress(ipaddress.ip_address(address))
    names = x509.SubjectAlternativeName([subject])
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + secret)
    return str(file)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        given = self.headers.get("Authorization")
        if not self.path.startswith(PREFIX):
            self._answer(404, b"<html>Not Found</html>")
        elif given != f"Bearer {TOKEN}":
            self._answer(401, f'{{"error": "{given} is unknown"}}'.encode() if given else b"<html>")
        elif self.server.redirect:
            self._answer(307, b"")
        else:
            with closing(http.client.HTTPConnection(next(self.server.turns).url.removeprefix("http://"))) as link:
                link.request(self.command, self.path.removeprefix(PREFIX), body)
                answer = link.getresponse()
                self._answer(answer.status, answer.read())

    do_POST = do_GET

    def _answer(self, status, body):
        self.send_response_only(status)
        self.send_header("Location", self.server.redirect)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def proxy(certificate, *back_ends, redirect=""):
    """Gives its URL. It holds each answer back until it is whole."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.turns, server.redirect = itertools.cycle(back_ends), redirect
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{PREFIX}"
        finally:
            server.shutdown()
