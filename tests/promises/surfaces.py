"""Each surface that a release promises to keep, as sorted lines."""

import ast
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import typer

import kibitz
import kibitz.testing
from docs.reference import section_in
from kibitz_cli.commands.serve import Service
from kibitz_cli.main import app
from kibitz_console.app import PAGES
from kibitz_contracts.base import Contract, Document
from kibitz_runtime.config import Config, Environment
from kibitz_runtime.config.section import Section
from kibitz_runtime.service import ServiceState, probes

ROOT = Path(__file__).parents[2]
INTERNAL = {"all_or_nothing", "changes", "contents", "is_within", "made_in", "of", "replacing", "tag"}
"""Methods of public classes that only Kibitz's own packages call, and no page documents."""
STORING_PACKAGES = ("kibitz_contracts", "kibitz_runtime", "kibitz_storage", "kibitz_agent", "kibitz_gateway")
RELEASED_AS = {
    "AgentStatus": "Standing",
    "AskStatus": "AskStanding",
    "CommandRequest": "Command",
    "CrawlEntry": "Visit",
    "EndpointHealth": "EndpointStanding",
    "FloodEntry": "Line",
    "GatewayOutcome": "Outcome",
    "OperationOutcome": "Outcome",
    "PlaceDeleted": "Gone",
    "RecallRecord": "Behind",
    "RedactedLetter": "Textless",
    "SourcePage": "Page",
}
"""Stored classes that were renamed, each with its name in contracts.txt. The name itself is never stored."""
MADE_OPTIONAL = {"chat message", "deep message", "diagram description"}
"""Options that release 1 required. Now a form asks for one that is left out."""


def python_api():
    public = {name: getattr(kibitz, name) for name in kibitz.__all__}
    public |= {
        f"testing.{name}": value
        for name, value in vars(kibitz.testing).items()
        if not name.startswith("_") and getattr(value, "__module__", "") == "kibitz.testing"
    }
    for name, value in public.items():
        yield name + (_parameters(value) if inspect.isfunction(value) else "")
        for owner in value.__mro__ if inspect.isclass(value) else ():
            if owner.__module__.startswith("kibitz"):
                members = (member for member in _members(owner) if member.split("(")[0] not in INTERNAL)
                yield from (f"{name}.{member}" for member in members)


def _members(owner):
    yield from (name for name in inspect.get_annotations(owner) if not name.startswith("_"))
    for name, member in vars(owner).items():
        if not name.startswith(("_", "model_")):
            function = getattr(member, "__func__", member)
            yield name + (_parameters(function) if inspect.isfunction(function) else "")


def _parameters(function):
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare))


def configuration():
    yield from _keys(Config, "")
    for name, field in Environment.model_fields.items():
        yield f"${field.validation_alias or Environment.model_config['env_prefix'] + name}".upper()


def _keys(model, prefix):
    for name, field in model.model_fields.items():
        inner = section_in(field.annotation)
        yield from _keys(inner, f"{prefix}{name}.") if inner else [prefix + name]


def command_line():
    def walk(command, path):
        yield path
        for parameter in command.params:
            yield from (
                f"{path} {flag}" for flag in parameter.opts if not getattr(parameter, "hidden", False)
            )
        for name, inner in getattr(command, "commands", {}).items():
            yield from walk(inner, f"{path} {name}")

    yield from walk(typer.main.get_command(app), "kibitz")
    yield from (f"GET {route.path}" for route in probes(ServiceState()).routes)
    yield from (f"kibitz serve name={service.value}" for service in Service)


def console_routes():
    """People keep links to its pages, and scripts fetch its CSV files."""
    for route in (route for page in PAGES for route in page.router.routes):
        yield from (f"{method} {route.path}" for method in route.methods)


def metrics():
    for path in (*ROOT.glob("libs/**/*.py"), *ROOT.glob("services/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Call(ast.Name("Counter" | "Gauge" | "Histogram"), [ast.Constant(name), _, *rest]):
                    yield f"{name} {node.func.id.lower()} {' '.join(map(ast.unparse, rest))}".strip()


def contracts():
    """The fields of all that crosses Redis or is stored."""
    for package in map(import_module, STORING_PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            source = Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8")
            if "kind: Literal[" in source or "(Contract)" in source:
                import_module(module.name)
    for model in _descendants(Contract):
        is_ours = model.__module__.startswith(STORING_PACKAGES)
        if is_ours and not model.__name__.startswith("_") and not issubclass(model, Section):
            released_as = RELEASED_AS.get(model.__name__, model.__name__)
            for name, field in model.model_fields.items():
                stamp = (
                    f" = {field.default}"
                    if issubclass(model, Document) and name in ("kind", "version")
                    else ""
                )
                yield f"{released_as}.{name}{' (required)' if field.is_required() else stamp}"


def _descendants(model):
    return {each for child in model.__subclasses__() for each in (child, *_descendants(child))}


def slash_commands(registered):
    """From what the gateway registered with Discord."""
    for entry in registered:
        for line in ["", *slash_commands(entry.get("options") or [])]:
            yield f"{entry['name']}{'*' if entry.get('required') else ''} {line}".strip()


def as_promised(commands):
    """Whoever gave an option because it was required can still give it."""
    return commands | {f"{line}*" for line in commands & MADE_OPTIONAL}
