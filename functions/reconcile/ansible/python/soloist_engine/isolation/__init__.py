"""What keeps a run apart from the others, and from the operator's credential. Nothing here knows Ansible."""
