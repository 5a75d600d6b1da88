"""Does in the warm parent what every run would begin with, whatever its invocation."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ansible.cli.playbook import PlaybookCLI
from ansible.plugins.loader import inventory_loader
from ansible.vars.clean import clean_facts

from ..patches.table import Patch
from . import known


def prepare() -> Iterator[None]:
    """Whatever fails here fails again in the run that needs it, where it is reported."""
    for step in (_build_parser, _compile_patterns):
        with contextlib.suppress(Exception):
            step()
        yield


def _build_parser() -> None:
    """The options and their defaults depend on Ansible's settings alone. Each run parses its own arguments."""
    blank = object.__new__(PlaybookCLI)
    blank.init_parser()
    unused = [blank.parser]
    blank.parser.parse_args(["playbook", "-i", "hosts", "-vv"])

    @Patch.INIT_PARSER.around
    def init_parser(original: Any, cli: Any) -> None:
        if unused:
            cli.parser = unused.pop()
        else:
            original(cli)


def _compile_patterns() -> None:
    """Python keeps the regular expressions that these compile."""
    clean_facts({"fact": ""})
    if known.collection_of(inventory_loader.find_plugin("ini")):
        inventory_loader.get("ini")._compile_patterns()
