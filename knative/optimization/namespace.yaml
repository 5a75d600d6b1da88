apiVersion: v1
kind: Namespace
metadata:
  name: optimization
  labels:
    pod-security.kubernetes.io/enforce: restricted
