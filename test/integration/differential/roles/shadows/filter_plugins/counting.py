from jinja2 import pass_context

CALLS = []


def count_calls(value):
    CALLS.append(value)
    return len(CALLS)


@pass_context
def b64encode(context, value):
    return f"the role's, in {context['inventory_hostname']}"


class FilterModule:
    def filters(self):
        return {"count_calls": count_calls, "b64encode": b64encode, "in_context": b64encode}
