def without_nulls(value):
    if not isinstance(value, dict):
        return value
    return {key: without_nulls(item) for key, item in value.items() if item is not None}


class FilterModule:
    def filters(self):
        return {"without_nulls": without_nulls}
