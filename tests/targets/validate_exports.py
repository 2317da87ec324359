"""Validates TMF921 and 3GPP exports against the published OpenAPI schemas, which aren't part of this project.

    python tests/targets/validate_exports.py SCHEMA_FOLDER [EXPORT.json ...]

The folder is searched for TMF921*.yaml and TS28312_IntentNrm.yaml. With no exports, the golden files are checked.
"""

import json
import sys
from functools import cache
from pathlib import Path

import yaml
from jsonschema import Draft4Validator, validators
from referencing import Registry
from referencing.jsonschema import DRAFT4

GOLDEN = Path(__file__).with_name("golden")

# The 3GPP files list a general form and its special cases under oneOf: "number" beside "integer", IntentExpectation
# beside RadioNetworkExpectation. Read to the letter, they refuse any whole number and any plain expectation.
OverlappingValidator = validators.extend(Draft4Validator, {"oneOf": Draft4Validator.VALIDATORS["anyOf"]})


def mistakes(document, folder):
    @cache
    def resource(name):
        if not (paths := sorted(folder.rglob(name))):
            sys.exit(f"{folder} has no {name}")
        return DRAFT4.create_resource(yaml.load(paths[0].read_bytes(), yaml.CSafeLoader))

    def check(value, file, schema, kind=Draft4Validator):
        resource(file)
        reference = {"$ref": f"{file}#/components/schemas/{schema}"}
        validator = kind(reference, registry=Registry(retrieve=resource), format_checker=kind.FORMAT_CHECKER)
        return [f"{schema} at {error.json_path}: {error.message[:200]}" for error in validator.iter_errors(value)]

    if "intentExpectations" in document:
        found = check(document, "TS28312_IntentNrm.yaml", "Intent-Single", OverlappingValidator)
        # One of the special cases would let almost anything through.
        for expectation in document["intentExpectations"]:
            found += check(expectation, "TS28312_IntentNrm.yaml", "IntentExpectation", OverlappingValidator)
        return found
    # JSON Schema doesn't follow OpenAPI's discriminator to the kind of expression.
    expression = document.get("expression")
    return check(document, "TMF921*.yaml", "Intent_FVO") + check(expression, "TMF921*.yaml", "TurtleExpression_FVO")


def main(folder, *exports):
    failed = False
    for path in [*map(Path, exports)] or sorted(GOLDEN.glob("intents.*.json")):
        found = mistakes(json.loads(path.read_bytes()), Path(folder))
        print(f"{path}: {'not valid' if found else 'valid'}", *found, sep="\n  ")
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
