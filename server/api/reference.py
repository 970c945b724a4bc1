"""The OpenAPI description as a page. Swagger UI would need the content security policy loosened."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext

from server.api.base import api


def page(request: HttpRequest) -> HttpResponse:
    schema = api.get_openapi_schema()
    operations = [
        {
            "line": f"{method.upper()} {path}",
            "summary": _spoken(operation["summary"]),
            "description": _spoken(operation["description"]),
            "rows": [
                _row(given["name"], given["schema"], required=given["required"])
                for given in operation["parameters"]
                if given["in"] == "query"
            ],
            "takes": _json_type(operation.get("requestBody")),
            "gives": _json_type(operation["responses"][min(operation["responses"])]),
        }
        for path, methods in sorted(schema["paths"].items())
        for method, operation in methods.items()
    ]
    shapes = {
        name: [
            _row(key, value, required=key in shape.get("required", ())) for key, value in shape["properties"].items()
        ]
        for name, shape in schema["components"]["schemas"].items()
    }
    return render(request, "server/api/reference.html", {"operations": operations, "shapes": shapes})


def _row(name: str, schema: dict[str, Any], *, required: bool) -> tuple[str, str, bool, str]:
    return name, _type(schema), required, _spoken(schema.get("description", ""))


def _spoken(description: str) -> str:
    """In the reader’s language, and without the backticks that OpenAPI reads as Markdown."""
    return gettext(description).replace("`", "") if description else ""


def _json_type(body: dict[str, Any] | None) -> str:
    content = body["content"].get("application/json") if body else None
    return _type(content["schema"]) if content else ""


def _type(schema: dict[str, Any]) -> str:
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"enum": values}:
            return " | ".join(values)
        case {"const": value}:
            return value
        case {"anyOf": choices}:
            return " | ".join(_type(choice) for choice in choices if choice.get("type") != "null")
        case {"items": items}:
            return f"{_type(items)}[]"
    return schema["type"]
