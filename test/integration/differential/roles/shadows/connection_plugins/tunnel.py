"""Ansible drops the facts that would configure a connection plugin. It goes by the file's name alone."""
