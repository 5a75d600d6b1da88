"""Checks the shortcuts of the warm parent's start against what they replace. The argument is the engine's folder."""

import sys
from pathlib import Path

import ansible
import yaml
from ansible.utils.collection_loader import _collection_finder as finder

sys.path.insert(0, sys.argv[1])
from soloist_engine.fast import kubernetes_client, late_imports, routing_files

TEXTS = [
    *("", "# nothing", "[a]", "a: [", "a: 1\n---\nb: 2", "a: &x {b: c}\nd: *x", "a: *x", "? [a]\n: b", "a: !!int 3"),
    *("a: 1.10\nb: [~, no, '3', 2020-01-02, {c: }]\nd: |\n  é\n", "a: 1\na: 2", "{}", "<<: {a: b}", "a: ="),
]


def outcome(parse, text):
    try:
        return repr(parse(text, None))
    except (yaml.YAMLError, ValueError) as error:
        return str(error)


def check_routing_files():
    original = finder._meta_yml_to_dict
    routing_files.install()
    builtin = (Path(ansible.__file__).parent / "config/ansible_builtin_runtime.yml").read_bytes()
    assert "plugin_routing" in routing_files._read(builtin, typed=True)
    for text in [builtin, *TEXTS]:
        assert outcome(finder._meta_yml_to_dict, text) == outcome(original, text), text[:80]


def check_late_imports():
    with late_imports.postponed():
        kubernetes_client.load()
    from kubernetes.client import rest
    from kubernetes.config import kube_config

    assert not {"oauthlib", "requests_oauthlib", "google.auth", "requests"} & sys.modules.keys()
    assert rest.should_bypass_proxies("http://near.test", no_proxy="near.test") is True
    assert kube_config.OAuth2Session(client_id="me").client_id == "me"
    assert kube_config.oauthlib.oauth2 is sys.modules["oauthlib.oauth2"]
    assert kube_config.google.auth.transport.requests is sys.modules["google.auth.transport.requests"]


check_routing_files()
check_late_imports()
print("alike")
