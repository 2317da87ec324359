"""The AsyncAPI document and the JSON Schemas, from the models: `python -m workers.contract docs/api` writes them."""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, create_model
from pydantic.json_schema import GenerateJsonSchema

from pipeline.settings import Settings
from schemas.events import EVENT_DATA, Event
from schemas.submissions import Record, Submission
from workers.keys import Keys

_STREAM_FIELDS = "Each field is a string: `answers` holds a JSON object, and `urgent` is `true` or `false`."


def documents() -> dict[str, str]:
    """By file name."""
    models: dict[str, type[BaseModel]] = {"submission": Submission, "record": Record}
    for name, data in EVENT_DATA.items():
        literal: Any = Literal
        models[name] = create_model(
            name, __base__=Event, __doc__=Event.__doc__, type=(literal[name], ...), data=(data, ...)
        )
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    found = {f"{name}.schema.json": dialect | model.model_json_schema() for name, model in models.items()}
    found["asyncapi.json"] = _asyncapi({name: model for name, model in models.items() if name != "record"})
    return {name: json.dumps(document, indent=2, ensure_ascii=False) + "\n" for name, document in found.items()}


def _asyncapi(models: dict[str, type[BaseModel]]) -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    for name, model in models.items():
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
        schemas |= schema.pop("$defs", {}) | {name: schema}
    # The queues pass over fields that they don't know. Only HTTP refuses them.
    del schemas["submission"]["additionalProperties"]
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    keys = Keys(defaults["redis_prefix"])
    intents, events = ["submission"], list(EVENT_DATA)
    channels = {
        "intentStream": ("receive", "redis", keys.intents, intents, f"Entries added with XADD. {_STREAM_FIELDS}"),
        "intentQueue": ("receive", "amqp", defaults["amqp_queue"], intents, "A durable queue of JSON messages."),
        "eventStream": (
            "send",
            "redis",
            keys.events,
            events,
            "Each entry has an event, as JSON, in its field `event`.",
        ),
        "eventExchange": ("send", "amqp", defaults["amqp_exchange"], events, "A topic exchange, routed by `type`."),
        "webhooks": ("send", "http", None, events, "A POST to each of ENI_WEBHOOK_URLS, signed as Standard Webhooks."),
    }
    hosts = {"redis": "127.0.0.1:6379", "amqp": "127.0.0.1:5672", "http": "subscriber.example"}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "eni-translator", "version": version("eni-translator")},
        "servers": {protocol: {"host": host, "protocol": protocol} for protocol, host in hosts.items()},
        "channels": {
            name: {
                "address": address,
                "description": description,
                "servers": [_ref("servers", server)],
                "messages": {message: _ref("components", "messages", message) for message in messages},
            }
            for name, (_, server, address, messages, description) in channels.items()
        },
        "operations": {
            name: {"action": action, "channel": _ref("channels", name)} for name, (action, *_) in channels.items()
        },
        "components": {
            "messages": {
                name: {
                    "contentType": "application/cloudevents+json" if name in events else "application/json",
                    "payload": _ref("components", "schemas", name),
                }
                for name in models
            },
            "schemas": schemas,
        },
    }


def _ref(*path: str) -> dict[str, str]:
    return {"$ref": "/".join(["#", *path])}


if __name__ == "__main__":
    for file, text in documents().items():
        Path(sys.argv[1], file).write_text(text, encoding="utf-8")
