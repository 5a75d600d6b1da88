apiVersion: v1
kind: Namespace
metadata:
  name: memcached
  labels:
    pod-security.kubernetes.io/enforce: restricted
