"""A simulated vLLM server of fixed capacity: `python -m benchmarks.service.engine PORT REQUESTS_A_SECOND`.

It answers every prompt with a rule that denies what the prompt names, so it is right for the rig's intents only.
A capacity of 0 is no limit.
"""

import asyncio
import json
import re
import sys
from contextlib import suppress

from pipeline.inference.remote import PROBE, PROBE_WORD
from pipeline.prompting.handles import HANDLE


def answer(prompt: str) -> str:
    if prompt == PROBE.text:
        return PROBE_WORD
    handles = HANDLE.findall(prompt)
    service = next((handle for handle in handles if handle[0] == "S"), "any")
    ends = zip(("from", "to"), (handle for handle in handles if handle[0] == "E"), strict=False)
    return f" deny {service}" + "".join(f" {role} {handle}" for role, handle in ends)


async def serve(port: int, capacity: float) -> None:
    loop, free_at = asyncio.get_running_loop(), 0.0

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal free_at
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                text = answer(json.loads(await reader.readexactly(int(length[1])))["prompt"])
                if capacity:
                    free_at = max(free_at, loop.time()) + 1 / capacity
                    await asyncio.sleep(free_at - loop.time())
                choice = {"text": text, "finish_reason": "stop", "logprobs": {"token_logprobs": [0.0] * 8}}
                body = json.dumps({"choices": [choice]}).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", port, backlog=1024)
    print("engine is ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), float(sys.argv[2])))
