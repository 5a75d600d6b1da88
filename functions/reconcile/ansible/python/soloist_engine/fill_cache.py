"""Adds to the image's cache, by doing what a start and a first run do. `setup` calls it as an image is built."""

import contextlib
import glob
import json
import os
import sys
import tempfile

from . import image_cache, settings

_PLAY = {
    "hosts": "localhost",
    "vars": {"ansible_python_interpreter": sys.executable},
    "tasks": [{"set_fact": {"text": "{{ ansible_facts.system | to_json | from_yaml }}"}, "when": "text is undefined"}],
}


def fill(fallback: str) -> None:
    os.makedirs(image_cache.FOLDER, exist_ok=True)
    image_cache.install(filling=True)
    settings.before_import()
    from . import playbook  # isort: skip  (It sets the process up as a controller.)
    from ansible.cli.playbook import PlaybookCLI

    for _ in playbook.Ansible(fallback, True).chores([]):
        pass
    for collection in ("kubernetes.core", "operator_sdk.util"):
        for folder in getattr(sys.modules.get(f"ansible_collections.{collection}"), "__path__", ()):
            for path in glob.glob(os.path.join(glob.escape(folder), "plugins", "**", "*.py"), recursive=True):
                with contextlib.suppress(SyntaxError), open(path, "rb") as file:
                    image_cache.compiled(file.read(), path)
    with tempfile.NamedTemporaryFile("w", suffix=".json") as play:
        json.dump([_PLAY], play)
        play.flush()
        PlaybookCLI.cli_executor(["ansible-playbook", play.name])
