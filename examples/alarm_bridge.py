"""Turns Alertmanager's alarms into intents: `python examples/alarm_bridge.py [PORT]`.

Point a `webhook_configs` receiver at it. It reads ENI_GATEWAY_URL and ENI_API_KEY.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

from schemas.submissions import Submission
from workers.client import Client, GatewayError

REMEDIES = {
    "SshBruteForce": "Block SSH from {address} to the fare server",
    "BandwidthHog": "Limit {address} to 1 Mbps",
}

client = Client(os.environ.get("ENI_GATEWAY_URL", "http://127.0.0.1:8030"), os.environ.get("ENI_API_KEY"), patience=5)


def intent_for(alert: dict) -> Submission | None:
    if alert["status"] != "firing" or (remedy := REMEDIES.get(alert["labels"]["alertname"])) is None:
        return None
    return Submission(
        # Alertmanager sends an alert again for as long as it fires. With this id, that is a repeat.
        id=f"{alert['fingerprint']}@{alert['startsAt']}",
        # Whoever causes an alarm may choose its labels, so only an address gets into the sentence.
        text=remedy.format(address=ip_address(alert["labels"]["address"].partition("%")[0])),
        source="alertmanager",
        target="python",
        urgent=alert["labels"].get("severity") == "critical",
    )


def forward(alert: dict) -> int:
    try:
        intent = intent_for(alert)
    except (AttributeError, LookupError, TypeError, ValueError):
        return 400
    if intent:
        client.submit_many([intent])
    return 200


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            # A web page can post to loopback too, but not without saying where it is from.
            if "Origin" in self.headers:
                raise ValueError("not from Alertmanager")
            alerts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]
            # Each by itself: alarms come in groups, and a bad one mustn't lose the rest.
            self.send_response(max(map(forward, alerts), default=200))
        except GatewayError:
            # Alertmanager tries again after a 5xx.
            self.send_response(503)
        except (LookupError, TypeError, ValueError):
            self.send_response(400)
        self.end_headers()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8031), Receiver)
    print("the bridge is ready", flush=True)
    server.serve_forever()
