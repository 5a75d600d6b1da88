---
# yaml-language-server: $schema=./watches.schema.json
