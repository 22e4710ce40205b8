"""Tools' schemas, for the vendors that do not take all of JSON Schema."""

import json
from typing import Any

from langchain_core.utils.json_schema import dereference_refs

Schema = dict[str, Any]

_SHAPES = {"properties", "additionalProperties", "anyOf", "oneOf", "allOf"}


def inlined(schema: Schema) -> Schema:
    try:
        whole = dereference_refs(schema)
    except (KeyError, ValueError):  # a reference that leads nowhere is the vendor's to judge
        return schema
    return {key: value for key, value in whole.items() if key not in ("$schema", "$defs", "definitions")}


def flattened(schema: Schema) -> Schema:
    """Each parameter says all that it has to with `type`, `items`, `enum` and `description`."""
    properties = {
        name: _flat(parameter) if isinstance(parameter, dict) else {}
        for name, parameter in inlined(schema).get("properties", {}).items()
    }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def _flat(schema: Schema) -> Schema:
    """An optional value gets its type, and any other shape is told in the description."""
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    if len(options) == 1 and isinstance(options[0], dict):
        schema = options[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    if _SHAPES.isdisjoint(schema):
        return schema
    shape = json.dumps({key: value for key, value in schema.items() if key != "description"})
    return schema | {"description": f"{schema.get('description', '')} JSON Schema: {shape}".lstrip()}
