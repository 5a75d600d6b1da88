#!/usr/bin/python
import os

from ansible.module_utils.basic import AnsibleModule

if AnsibleModule({"how": {}}).params["how"] == "exit":
    os._exit(3)
raise RuntimeError("crashed on purpose")
