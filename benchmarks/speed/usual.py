"""The usual approach: a larger instruction model is shown the names and some examples, and writes the policy itself.

The prompt is the same up to the intent, so the prefix cache serves all of it. A policy that passes the checker counts
as accepted.
"""

import time
from pathlib import Path

from benchmarks.speed import servers, work
from pipeline.inference.converted import BASE_FILES
from pipeline.inference.hub import model_folder
from workers.written import review

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SHOTS = {
    "Keep contractors off the bastion over telnet": "deny telnet from contractors to jump-host",
    "Let HR use HTTPS to 10.1.2.3 on weekdays": "allow https from hr to 10.1.2.3 during mon-fri",
    "Only the sysadmins may use SNMP": "allow snmp from it-admins\ndeny snmp from any except it-admins",
    "Cap each of the dockers at 3 Mbps": "limit any for dockers max 3 Mbps per host",
    "Give the zoo keepers access to the aviary": "ASK",
    "CHG-7: guarantee SIP 6 Mbps, thanks": "reserve sip min 6 Mbps",
    "Finance gets 9 GB a week": "quota any for finance max 9 GB per week",
    "Put NTP first between HR and finance": "prioritize ntp between hr and finance",
    "Send the planners' traffic to the internet through the IDS": "route any from planners to internet via ids",
    "Slow the dockers down a bit": "ASK",
    "Latency for the engineers must stay under 35 ms": "ensure latency < 35 ms for engineers",
    "Restart the bastion if its CPU passes 93% for 2 minutes": (
        "when cpu of jump-host > 93% lasting 2 min then restart jump-host"
    ),
    "Lift the speed limit on HR": "remove limit any for hr",
}


def on_vllm(count: int) -> work.Run:
    with servers.vllm("--general", *servers.QUICKEST, ENI_GENERAL_MODEL=MODEL, VLLM_CPU_KVCACHE_SPACE="4") as url:
        return _run(url, count)


def on_llamacpp(count: int) -> work.Run:
    """With one slot, as each slot has a prefix cache of its own."""
    folder = model_folder(MODEL, BASE_FILES, setting="")
    with servers.llamacpp(folder, Path(MODEL).name, slots=1, context=2048) as url:
        return _run(url, count)


def _run(url: str, count: int) -> work.Run:
    def ask(texts: list[str]) -> list[dict]:
        chats = ([*opening, {"role": "user", "content": text}] for text in texts)
        bodies = [{"model": MODEL, "messages": chat, "temperature": 0, "max_tokens": 100} for chat in chats]
        return servers.post_all(f"{url}/v1/chat/completions", bodies)

    opening, cases = _opening(), work.cases()[:count]
    ask(work.WARM_UP[:1])
    started = time.perf_counter()
    answers = ask([case.text for case in cases])
    rate = count / (time.perf_counter() - started)
    return work.Run(rate, [review("", answer["message"]["content"], work.blocks().names) for answer in answers])


def _opening() -> list[dict[str, str]]:
    inventory = work.blocks().names.inventory
    sections = (
        f"{section}: " + ", ".join(entry.name for entry in getattr(inventory, section))
        for section in ("endpoints", "services", "middleboxes", "contacts")
    )
    task = (
        "Translate the network intent into rules like those of the examples, one a line. Use only standard service "
        "names and the names below. If the intent can't be translated, reply ASK.\n" + "\n".join(sections)
    )
    turns = [
        ("system", task),
        *(turn for shot in SHOTS.items() for turn in zip(("user", "assistant"), shot, strict=True)),
    ]
    return [{"role": role, "content": content} for role, content in turns]
