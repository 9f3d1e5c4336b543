"""The certificates in a Mac's keychain, which OpenSSL does not see."""

import ssl
import sys


def keychain_context() -> ssl.SSLContext | None:
    if sys.platform == "darwin":
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return None
