"""Receive signed webhooks on port 9000. WEBHOOK_SECRET holds the secret that the site showed."""

import os
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = Webhook(self.server.secret).verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        if event["type"] in ("change.released", "label.rolled_back"):
            print("Pull {template} {label}, which is now v{version}".format(**event["data"]))
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 9000), Receiver)
    server.secret = os.environ["WEBHOOK_SECRET"]
    server.serve_forever()
