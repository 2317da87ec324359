"""Reads a file as text, and YAML or JSON as plain data in which every scalar is still the text that was typed."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from schemas.diagnostic import Diagnostic, InputError

_MAX_DEPTH = 16
_NULLS = ("", "~", "null", "Null", "NULL")


class Mapping(dict[str, object]):
    line: int | None = None
    file: str | None = None


class _MalformedError(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def read_text(path: Path, read: Callable[[Path], bytes] = Path.read_bytes) -> str:
    """Every line ends in a line feed."""
    line = None
    try:
        if "\0" not in (text := read(path).decode("utf-8-sig")):
            return text.replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        message = f"can't read this file: {error.strerror}"
        raise InputError(Diagnostic(code="unreadable", message=message, file=str(path))) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
    message = "this is not UTF-8 text; save it as UTF-8"
    raise InputError(Diagnostic(code="encoding", message=message, file=str(path), line=line))


def parse_document(text: str, file: str) -> object:
    """Keys come back in lower case."""
    hint = None
    try:
        if file.lower().endswith(".json"):
            return json.loads(text, object_pairs_hook=_json_mapping, parse_int=str, parse_float=str)
        return _yaml_document(iter(yaml.CBaseLoader(text).get_event, None))
    except _MalformedError as error:
        message, line = str(error), error.line
    except json.JSONDecodeError as error:
        message, line = f"not valid JSON: {error.msg}", error.lineno
    except RecursionError:
        message, line = "nested too deeply", None
    except yaml.MarkedYAMLError as error:
        message, line = f"not valid YAML: {error.problem}", error.problem_mark.line + 1 if error.problem_mark else None
        hint = 'indent with spaces, and put quotes around text with punctuation, such as "::/0"'
    except yaml.YAMLError:
        message, line = "not valid YAML: it holds control characters; save it as plain UTF-8 text", None
    raise InputError(Diagnostic(code="syntax", message=message, file=file, line=line, hint=hint))


def _json_mapping(pairs: list[tuple[str, object]]) -> Mapping:
    mapping = Mapping()
    for typed, value in pairs:
        if (key := typed.strip().lower()) in mapping:
            owner = f' in "{mapping["name"]}"' if "name" in mapping else ""
            raise _MalformedError(f'the key "{key}" appears twice{owner}')
        mapping[key] = value
    return mapping


def _line(event: yaml.Event) -> int | None:
    return event.start_mark.line + 1 if event.start_mark else None


def _yaml_document(events: Iterator[yaml.Event]) -> object:
    """Built from events: YAML's own typing would make `no` false and `010` eight, and keep the last of two keys."""
    anchors: dict[str | None, object] = {}

    def value(event: yaml.Event, depth: int) -> object:
        assert isinstance(event, yaml.NodeEvent)
        result: object
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _MalformedError(f"*{event.anchor} refers to no earlier anchor", _line(event))
            return anchors[event.anchor]
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise _MalformedError('text that starts with "!" needs quotes; YAML tags are not read', _line(event))
        if isinstance(event, yaml.ScalarEvent):
            result = None if not event.style and event.value in _NULLS else event.value
        elif depth > _MAX_DEPTH:
            raise _MalformedError("nested too deeply", _line(event))
        elif isinstance(event, yaml.SequenceStartEvent):
            result = items = []
            while not isinstance(child := next(events), yaml.SequenceEndEvent):
                items.append(value(child, depth + 1))
        else:
            result = mapping(event, depth + 1)
        anchors[event.anchor] = result
        return result

    def mapping(start: yaml.Event, depth: int) -> Mapping:
        result = Mapping()
        result.line = _line(start)
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            key = value(event, depth)
            if not isinstance(key, str):
                raise _MalformedError("a key must be a word", _line(event))
            if (key := key.strip().lower()) in result:
                raise _MalformedError(f'the key "{key}" appears twice', _line(event))
            result[key] = value(next(events), depth)
        merged = result.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, Mapping):
                raise _MalformedError('"<<" merges mappings only', result.line)
            result.update({key: item for key, item in defaults.items() if key not in result})
        return result

    document = None
    for event in events:
        if isinstance(event, yaml.NodeEvent) and (found := value(event, 0)) is not None:
            if document is not None:
                raise _MalformedError("a second YAML document starts here; join the two into one", _line(event))
            document = found
    return document
