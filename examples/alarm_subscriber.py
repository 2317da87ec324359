"""Prints the policy for each alarm, from the start of the event stream: `python examples/alarm_subscriber.py`.

It reads ENI_GATEWAY_URL and ENI_API_KEY. A real subscriber would store the cursor, and go on from there.
"""

import os

from workers.client import Client

with Client(os.environ.get("ENI_GATEWAY_URL", "http://127.0.0.1:8030"), os.environ.get("ENI_API_KEY")) as client:
    for _cursor, event in client.events(after="0"):
        if event.type == "eni.translation.finished" and (event.intentsource or "").endswith("/alertmanager"):
            result = event.data
            print(f"{result['id']} {result['status']}: {result['policy'] or result['explanation']}", flush=True)
