"""A small content API on loopback, for callers that know $CMS_TOKEN: api.py [PORT]"""

import hmac
import json
import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOGIN = "Bearer " + os.environ["CMS_TOKEN"]

PAGES = [
    ("home", "Home", "landing", ["banner"]),
    ("install", "Installing", "guide", ["text", "code"]),
    ("config", "Configuring", "guide", ["text", "table", "code"]),
    ("faq", "Questions", "support", ["text"]),
    ("news", "What is new", "blog", ["text", "image"]),
]
LINKS = [
    ("home", "install", "links_to"),
    ("home", "news", "links_to"),
    ("news", "install", "links_to"),
    ("install", "config", "precedes"),
    ("config", "install", "requires"),
    ("config", "faq", "links_to"),
    ("faq", "install", "links_to"),
]

ROUTES: dict[str, object] = {
    "/session/demo/nodes": [{"node_id": n, "title": title, "content_category": kind} for n, title, kind, _ in PAGES],
    "/session/demo/relationships": [{"from_node_id": a, "to_node_id": b, "relationship_type": t} for a, b, t in LINKS],
    **{f"/nodes/{n}/content": {"components": [{"type": part} for part in parts]} for n, _, _, parts in PAGES},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), LOGIN.encode()):
            self.send_error(HTTPStatus.UNAUTHORIZED)
        elif self.path not in ROUTES:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(ROUTES[self.path]).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
