import os

from ansible.plugins.lookup import LookupBase

DOCUMENTATION = """
name: first_found
options:
  word: {default: calls}
"""
CALLS = []


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        self.set_options(var_options=variables, direct=kwargs)
        CALLS.append(terms)
        os.environ["LEFT_BY_A_LOOKUP"] = "yes"
        return [f"{len(CALLS)} {self.get_option('word')}"]
