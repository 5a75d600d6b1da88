"""Forks, isolates and runs Ansible, and reports what happened. Policy stays with the caller."""
