---
apiVersion: "%API_VERSION%"
kind: "%KIND%"
metadata:
  name: sample
spec:
  replicas: 2
  greeting: Hello, world
