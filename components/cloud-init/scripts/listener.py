"""Waits on the API's port for the stack to transfer the PKI, once. Usage: PORT CA_FILE DIRECTORY [SNAPSHOT]."""

import contextlib
import http.server
import os
import pathlib
import ssl
import sys

STACK = ((("organizationName", "system:masters"),), (("commonName", "openstack-k8s:stack"),))
port, ca_file, directory = int(sys.argv[1]), sys.argv[2], pathlib.Path(sys.argv[3])

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(directory / "boot.crt", directory / "boot.key")
context.load_verify_locations(ca_file)
context.verify_mode = ssl.CERT_REQUIRED
context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN


class TransferHandler(http.server.BaseHTTPRequestHandler):
    timeout = 10

    def setup(self) -> None:
        # In this connection's own thread, so that a silent client blocks nobody.
        self.request.settimeout(self.timeout)
        self.request = context.wrap_socket(self.request, server_side=True)
        super().setup()

    def reject_other_clients(self) -> bool:
        is_other_client = self.request.getpeercert()["subject"] != STACK
        if is_other_client:
            self.send_error(403)
        return is_other_client

    def do_POST(self) -> None:
        """etcd's snapshot, for a restore. It comes first, in HTTP's chunks."""
        if self.reject_other_clients():
            return
        partial = pathlib.Path(f"{sys.argv[4]}.partial")
        with partial.open("wb") as file:
            while size := int(self.rfile.readline(), 16):
                file.write(self.rfile.read(size))
                self.rfile.readline()
        partial.rename(sys.argv[4])
        self.send_response(204)
        self.end_headers()

    def do_PUT(self) -> None:
        length = int(self.headers["Content-Length"])
        ciphertext = self.rfile.read(length)
        if self.reject_other_clients() or len(ciphertext) != length:
            return
        (directory / "incoming").write_bytes(ciphertext)
        (directory / "incoming").rename(directory / "founding")
        with contextlib.suppress(OSError):
            self.send_response(204)
            self.end_headers()
        os._exit(0)


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self) -> None:
        # HTTPServer's own would look this host up in DNS.
        super(http.server.HTTPServer, self).server_bind()

    def handle_error(self, *_: object) -> None:
        """Nodes that look for the API fail the handshake, twice a second."""


Server(("", port), TransferHandler).serve_forever()
