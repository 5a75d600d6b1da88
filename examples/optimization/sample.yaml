apiVersion: abc.xyz.com/v1alpha1
kind: Optimization
metadata:
  name: sample
spec:
  model: routes
