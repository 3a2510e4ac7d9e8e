"""Serve a folder on loopback, and print the port. It is a process, since GDAL may hold the GIL."""

import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SECRET = "s3cr3tw0rd"


class Private(BaseHTTPRequestHandler):
    """The folder, in ranges, to those who give a secret."""

    def do_GET(self):
        file = Path(sys.argv[1], self.path.partition("?")[0].rpartition("/")[2])
        if SECRET not in self.path and "Authorization" not in self.headers:
            return self.send_error(403)
        if not file.is_file():
            return self.send_error(404)
        content = file.read_bytes()
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(206 if asked else 200)
        if asked:
            start, size = int(asked[1]), len(content)
            content = content[start : int(asked[2]) + 1]
            self.send_header("Content-Range", f"bytes {start}-{start + len(content) - 1}/{size}")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content) if self.command == "GET" else None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Private) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
