#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

AnsibleModule({"src": {}}).exit_json(whose="the role's")
