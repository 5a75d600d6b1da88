"""The fast path: tasks without a fork, and known modules without a process. All else is left to Ansible."""
